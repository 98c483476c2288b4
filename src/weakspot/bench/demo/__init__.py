"""A ready sentiment task with a small model."""
