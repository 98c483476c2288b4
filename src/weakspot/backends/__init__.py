"""What runs outside weakspot: the user's model."""
