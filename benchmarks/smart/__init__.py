"""The experiments of SMART Testing (Rauba, Seedat, Ruiz Luyten, van der Schaar, NeurIPS 2024)."""
