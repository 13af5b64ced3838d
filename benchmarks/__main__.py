"""Time bayesjax beside its peers, and print Markdown tables.

It exits with 1 if an entrant fails or misses the tolerance, but not for a missed target.
"""

import argparse
import functools
import importlib
import json
import os
import pkgutil
import subprocess
import sys
import time
import traceback
from pathlib import Path

from benchmarks import cases

PARTS = [module.name for module in pkgutil.iter_modules(cases.__path__)]
# `python -m` looks in the current folder first, which would hide another release.
START = f"import sys; sys.path.append({str(Path(__file__).parents[1])!r}); import runpy; "
START += "runpy.run_module('benchmarks', run_name='__main__')"


def options():
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; by default all")
    add("-k", default="", metavar="TEXT", help="only the rows whose names contain this")
    add("--scale", default=os.environ.get("BENCHMARK_SCALE", "1"), help="multiplies batch sizes")
    add("--alone", action="store_true", help="time bayesjax without its peers")
    add("--warm", action="store_true", help="leave out the cold times")
    add("--library", type=Path, metavar="FOLDER", help="time the bayesjax in this folder")
    add("--json", type=Path, metavar="FILE", help="write the timings here")
    add("--compare", type=Path, metavar="FILE", help="add ratios to an earlier run's JSON")
    add("--first-call", help=argparse.SUPPRESS)
    chosen = parser.parse_args()
    if unknown := set(chosen.parts) - set(PARTS):
        parser.error(f"no part is named {', '.join(unknown)}")
    return chosen


def measure(part, name, make, chosen):
    from benchmarks import harness, report

    found, case = dict(harness.own_timing(make)), make()
    if case.fresh and not chosen.warm:
        command = [sys.executable, "-c", START, part, "--first-call", name]
        found["first"] = float(subprocess.check_output(command))
        found["refit"] = harness.refit_seconds(case)
    peers = () if chosen.alone else case.peers()
    found["peers"] = [harness.peer_timing(case, peer) for peer in peers]
    found["targets"] = report.verdicts(found, case.targets)
    return found


def main():
    chosen, start = options(), time.perf_counter()
    library = str((chosen.library or Path(__file__).parents[1]).resolve())
    if not chosen.first_call:
        os.environ |= {"BENCHMARK_SCALE": chosen.scale, "PYTHONSAFEPATH": "1"}
        os.environ["PYTHONPATH"] = library
        sys.path.insert(0, library)
    from benchmarks import harness, report

    parts = {part: f"benchmarks.cases.{part}" for part in chosen.parts or PARTS}
    if chosen.first_call:
        case = importlib.import_module(*parts.values()).CASES[chosen.first_call]()
        print(harness.timed(functools.partial(case.ours, *case.data(case.rows)))[0])
        return 0
    print(report.preamble(chosen.scale))
    earlier = json.loads(chosen.compare.read_text()) if chosen.compare else {}
    results, failures = {}, []
    for part, path in parts.items():
        module, rows = importlib.import_module(path), {}
        for name, make in module.CASES.items():
            if chosen.k not in name:
                continue
            print(f"{time.perf_counter() - start:4.0f} s  {part}: {name}", file=sys.stderr)
            try:
                rows[name] = measure(part, name, make, chosen)
            except Exception:  # an older release may lack a model, and the other rows still count
                traceback.print_exc(limit=-3)
                failures.append(f"{name}: raised an error")
            else:
                failures += report.inaccuracies(name, rows[name])
        if rows:
            results[part] = rows
            print(report.table(module.__doc__, rows, earlier.get(part)), flush=True)
        if chosen.json:
            chosen.json.write_text(json.dumps(results, indent=1))
    print(f"\nThis took {time.perf_counter() - start:.0f} s.", *failures, sep="\n- ")
    return int(bool(failures))


if __name__ == "__main__":
    sys.exit(main())
