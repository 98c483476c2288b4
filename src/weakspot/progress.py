"""What the user is told while work is under way. It all goes to standard error."""

import sys

from weakspot.wording import printable


def notice(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)
