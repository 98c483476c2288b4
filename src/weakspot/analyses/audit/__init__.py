"""Where does this model fail?"""

from weakspot.analyses.audit.verb import audit

__all__ = ["audit"]
