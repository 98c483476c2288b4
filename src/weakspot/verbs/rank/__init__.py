"""Which model is best, and which are tied?"""
