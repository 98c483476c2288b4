"""A dynamic benchmark: people try to fool a model, others check them, and the model is retrained.

The command and the HTTP API are public. Nothing in this package is.
"""
