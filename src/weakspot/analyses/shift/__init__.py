"""Why is production worse than the benchmark, and where?"""

from weakspot.analyses.shift.verb import shift

__all__ = ["shift"]
