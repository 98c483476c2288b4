"""What runs outside weakspot: the user's model, the sentence encoder and a language model."""
