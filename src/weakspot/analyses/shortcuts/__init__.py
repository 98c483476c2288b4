"""Can a benchmark be solved without doing the task?"""

from weakspot.analyses.shortcuts.verb import shortcuts

__all__ = ["shortcuts"]
