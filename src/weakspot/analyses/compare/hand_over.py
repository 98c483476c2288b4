"""Which cases people should decide, and what that scores on rows that did not choose them."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from weakspot.analyses.compare.paired import Differences
from weakspot.analyses.compare.regressions import Codes, Regressions, rows_in

FOLDS = 5


def handed_over(regressions: Regressions, codes: Codes, rows: int) -> NDArray[np.bool_]:
    is_unplaced = regressions.is_worse_overall and not regressions.found
    handed = np.full(rows, regressions.is_widespread or is_unplaced)
    for found in regressions.found:
        handed |= rows_in(found, codes)
    return handed


def handed_over_unseen(
    differences: Differences,
    codes: Codes,
    search: Callable[[Differences, Codes], Regressions],
    order: NDArray[np.intp],
    seed: int,
) -> NDArray[np.bool_]:
    """Route each fold by a search of the other folds. `order` sorts the rows by their content."""
    rows, rng = len(order), np.random.default_rng(seed)
    if differences.clusters is None:
        folds = np.empty(rows, np.intp)
        folds[order] = rng.permutation(rows) % FOLDS
    else:
        present, clusters = np.unique(differences.clusters, return_inverse=True)
        folds = (rng.permutation(len(present)) % FOLDS)[clusters]
    handed = np.zeros(rows, np.bool_)
    for fold in range(FOLDS):
        seen = folds != fold
        if seen.any() and not seen.all():
            regressions = search(differences.where(seen), [column[seen] for column in codes])
            handed[~seen] = handed_over(regressions, codes, rows)[~seen]
    return handed
