"""Columns derived from texts, images and embeddings. Nothing here ever sees a loss."""
