"""Time one case: bayesjax and its peers, each checked against an independent route."""

import dataclasses
import functools
import os
import statistics
import time
from collections.abc import Callable, Iterable, Sequence

import jax
import numpy as np

SCALE = float(os.environ.get("BENCHMARK_SCALE", "1"))
NODES = (*range(2, 17), *range(18, 33, 2), 36, 40, 48, 56, 64, 80, 96, 128)
EXPERT, LIMIT, CONTEXT = "expert", "limit", "context"
_CHECKED_ROWS = 200


@dataclasses.dataclass
class Peer:
    #: EXPERT or LIMIT, whose fastest peer is reported, or CONTEXT, whose peers are all listed.
    column: str
    label: str
    #: A function of the case's data. With `nodes`, it makes that function from a number of nodes.
    call: Callable
    #: The numbers of nodes to try, cheapest first. The first that passes the check is timed.
    nodes: Sequence | None = None
    #: A slow peer runs only this many rows.
    rows: int | None = None
    #: In place of the case's check.
    check: Callable | None = None


@dataclasses.dataclass
class Target:
    """bayesjax takes at most `most` times as long as `of`: a column, a peer, "µs" or `case`."""

    most: float
    of: str
    case: Callable | None = None


def faster(times, than=EXPERT):
    return Target(1 / times, than)


@dataclasses.dataclass
class Case:
    #: The public call, as a function of the data.
    ours: Callable
    rows: int
    #: From a number of rows to the arguments of every entrant. It is not timed.
    data: Callable
    #: From an entrant's result and its number of rows to its error, as a multiple of the tolerance.
    check: Callable
    #: It yields each `Peer`, and is not called when bayesjax is timed alone.
    peers: Callable[[], Iterable[Peer]] = tuple
    targets: Sequence[Target] = ()
    #: From 1, 2 or 3 to keywords for `ours` that need a new table. It asks for cold times.
    fresh: Callable | None = None
    #: Report the time of a call, not of a row.
    per_call: bool = False
    #: From bayesjax's result to a remark for the table.
    remark: Callable | None = None


def scaled(rows):
    return max(int(rows * SCALE), min(rows, _CHECKED_ROWS))


def columns(*arrays):
    """A case's `data`: the leading rows of these arrays."""
    return lambda rows: tuple(each[:rows] for each in arrays)


def extremes_first(statistic, *arrays):
    """The arrays, with rows from all over a statistic's range moved to where checks see them."""
    ranks = np.linspace(0, len(statistic) - 1, 8).astype(int)
    chosen = np.argpartition(statistic, ranks)[ranks]
    order = np.concatenate([chosen, np.delete(np.arange(len(statistic)), chosen)])
    return [each[order] for each in arrays]


def against(exact, *arrays, tolerance=1e-8, floor=0.0, rows=_CHECKED_ROWS):
    """A check of the leading rows by `exact(*row)`, relative to the larger of it and `floor`.

    Several results for each row are a sequence of arrays.
    """

    @functools.cache
    def expected():
        leading = (np.asarray(each[:rows], float).tolist() for each in arrays)
        return np.transpose([exact(*row) for row in zip(*leading, strict=True)])

    def check(found, count):
        count = min(count, rows)
        wanted = expected()[..., :count]
        error = np.abs(np.asarray(found)[..., :count] - wanted)
        return np.max(error / np.maximum(np.abs(wanted), floor)) / tolerance

    return check


def timed(call):
    start = time.perf_counter()
    result = jax.block_until_ready(call())
    return time.perf_counter() - start, result


def _best(case, call, rows):
    """The least time of the calls that fit in a moment, after a first one, and the result."""
    call = functools.partial(call, *case.data(rows))
    (first, result), times = timed(call), []
    while not times or sum(times) < (0.3 if len(times) >= 3 else 1.5) * min(SCALE, 1):
        times.append(timed(call)[0])
    return min(first, *times) / (1 if case.per_call else rows), result


@functools.cache
def own_timing(make):
    """bayesjax's warm time on a case, its error in tolerances, and any remark."""
    case = make()
    seconds, result = _best(case, case.ours, case.rows)
    remark = case.remark(result) if case.remark else ""
    return {"seconds": seconds, "error": float(case.check(result, case.rows)), "remark": remark}


def refit_seconds(case):
    call = functools.partial(case.ours, *case.data(case.rows))
    return statistics.median(timed(functools.partial(call, **case.fresh(k)))[0] for k in (1, 2, 3))


def peer_timing(case, peer):
    rows = min(scaled(peer.rows), case.rows) if peer.rows else case.rows
    call, given, check = peer.call, peer.label, peer.check or case.check
    few = min(rows, _CHECKED_ROWS)
    for nodes in peer.nodes or ():
        call, given = peer.call(nodes), f"{peer.label}, {'×'.join(map(str, np.ravel(nodes)))} nodes"
        if check(call(*case.data(few)), few) <= 1:
            break
    seconds, result = _best(case, call, rows)
    named = {"column": peer.column, "label": peer.label, "given": given}
    return named | {"seconds": seconds, "error": float(check(result, rows))}
