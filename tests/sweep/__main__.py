"""The accuracy sweep: `python -m tests.sweep [--cases N] [--seed S] [WORDS …]`.

It prints each check's worst error on each route, and exits 1 if any misses its tolerance.
"""

import argparse
import sys

from tests.sweep import common, core, cox, linear, studies, weibull
from tests.sweep.form import ROUTES, cases_of, run

CHECKS = [
    *core.CHECKS,
    *common.CHECKS,
    *cox.CHECKS,
    *studies.CHECKS,
    *linear.CHECKS,
    *weibull.CHECKS,
]


def report(check, cases):
    """Print a row of the table, and return the misses."""
    outcomes = {route: run(check, route, cases) for route in check.routes}
    worst = [max((o.error for o in outcomes.get(route, ())), default=None) for route in ROUTES]
    cells = "".join(f"{'' if error is None else f'{error:.0e}':>14}" for error in worst)
    print(f"{check.name:44}{cells}", flush=True)
    return [(route, o) for route in outcomes for o in outcomes[route] if o.share > 1]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run the checks whose names hold all of these")
    parser.add_argument("--cases", type=int, default=60, help="for each check")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print(f"{'worst error':44}{''.join(f'{route:>14}' for route in ROUTES)}")
    missed = False
    for check in CHECKS:
        if all(word in check.name for word in options.words):
            for route, miss in report(check, cases_of(check, options.cases, options.seed)):
                missed = True
                print(f"  missed on {route}: {miss.found!r} for {miss.exact!r} at {miss.case}")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
