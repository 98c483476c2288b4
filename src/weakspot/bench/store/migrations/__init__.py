"""Alembic runs `env.py`, which applies the files in `versions`."""
