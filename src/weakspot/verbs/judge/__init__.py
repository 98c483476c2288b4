"""Can an automatic judge be trusted, and what is the true score?"""
