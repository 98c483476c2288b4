"""Fisher's exact test, far out in the tail."""

import math

from weakspot.compiled import kernel


@kernel
def excess_errors_log_p(errors: float, rows: float, all_errors: float, all_rows: float) -> float:
    """Log p-value that errors are no likelier in the slice than outside it.

    Exact at every size (one-sided Fisher test), for one slice chosen without seeing the errors.
    Assumes independent rows.
    """
    in_upper_tail = errors * all_rows > rows * all_errors
    if not in_upper_tail:
        # Sum the other tail, whose terms fall: too many correct rows in the slice.
        errors, all_errors = rows - errors + 1, all_rows - all_errors
    if errors > min(rows, all_errors):
        return 0.0
    spare = all_rows - all_errors - rows
    log_first = (
        math.lgamma(all_errors + 1)
        + math.lgamma(all_rows - all_errors + 1)
        + math.lgamma(rows + 1)
        + math.lgamma(all_rows - rows + 1)
        - math.lgamma(all_rows + 1)
        - math.lgamma(errors + 1)
        - math.lgamma(all_errors - errors + 1)
        - math.lgamma(rows - errors + 1)
        - math.lgamma(spare + errors + 1)
    )
    term = total = 1.0
    while term > total * 1e-17:
        term *= (all_errors - errors) * (rows - errors) / ((errors + 1) * (spare + errors + 1))
        total += term
        errors += 1
    log_tail = min(log_first + math.log(total), 0.0)
    return log_tail if in_upper_tail else math.log1p(-math.exp(log_tail))
