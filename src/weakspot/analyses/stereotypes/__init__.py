"""Does a model answer by stereotype?"""

from weakspot.analyses.stereotypes.verb import stereotypes

__all__ = ["stereotypes"]
