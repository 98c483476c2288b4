"""Does a model change its answer over changes that should not matter?"""

from weakspot.analyses.perturb.verb import perturb

__all__ = ["perturb"]
