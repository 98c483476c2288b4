"""Does the score hold across benchmarks?"""

from weakspot.analyses.corroborate.verb import corroborate

__all__ = ["corroborate"]
