"""The command line that the studies share."""

import argparse
import time

from scipy.stats import binom


def chance_limit(runs, rate=0.05):
    """The most alarms that a true rate of `rate` explains, 99 times in 100."""
    return int(binom.ppf(0.99, runs, rate))


def main(description, cases, runs):
    """Print one line for each case. A case takes a range of seeds and returns its figures."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--runs", type=int, default=runs)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument(
        "--only", nargs="+", default=[""], help="run the cases whose name holds any of these texts"
    )
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.runs)
    for name, case in cases.items():
        if any(text in name for text in options.only):
            start = time.process_time()
            figures = case(seeds)
            print(f"{name}: {figures} [{time.process_time() - start:.0f} CPU s]", flush=True)
