"""How does the model do in each hospital, region or identity, and in the worst one?"""

from weakspot.analyses.groups.verb import groups

__all__ = ["groups"]
