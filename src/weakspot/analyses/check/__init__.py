"""Does the data support what we claim about the model?"""

from weakspot.analyses.check.verb import check

__all__ = ["check"]
