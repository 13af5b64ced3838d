"""Races: each benchmark times bayesjax and its peers in one run, and the ratios are printed."""

from collections import defaultdict

import pytest

OURS = "bayesjax"
RACES = defaultdict(dict)


@pytest.fixture
def race(benchmark):
    """Time one entrant of a race, and return its result so that the test can check it.

    `rows` is the number of data sets that one call handles, so a slow peer may run fewer.
    `target` is the speed-up over this peer that bayesjax aims for.
    """

    def run(name, entrant, function, *, rows, target=None, rounds=7):
        benchmark.group = name
        result = benchmark.pedantic(function, rounds=rounds, warmup_rounds=1)
        if benchmark.stats:
            RACES[name][entrant] = (benchmark.stats.stats.min / rows, target)
        return result

    return run


def pytest_terminal_summary(terminalreporter):
    terminalreporter.section("time for each data set, and bayesjax's speed-up over each peer")
    for name, entrants in RACES.items():
        terminalreporter.line(name)
        ours = entrants.get(OURS, (None,))[0]
        for entrant, (seconds, target) in entrants.items():
            line = f"  {entrant:34}{seconds * 1e9:16,.1f} ns"
            if ours and entrant != OURS:
                line += f"{seconds / ours:12,.2f}×"
                if target:
                    verdict = "met" if seconds / ours >= target else "MISSED"
                    line += f"  target {target:.4g}×: {verdict}"
            terminalreporter.line(line)
