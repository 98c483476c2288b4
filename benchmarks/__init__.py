"""Seeded studies of error rates, power and speed. The tests run short versions of them."""
