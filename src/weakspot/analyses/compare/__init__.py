"""Is the new model better, and where did it get worse?"""

from weakspot.analyses.compare.verb import compare

__all__ = ["compare"]
