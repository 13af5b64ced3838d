"""What makes NumPy and Numba quick: blocks, threads, vector arithmetic and tables."""

import functools
import math
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
from numpy.polynomial import chebyshev

CORES = numba.config.NUMBA_NUM_THREADS
POOL = ThreadPoolExecutor(CORES)
_OPTIONS = {"fastmath": True, "error_model": "numpy"}
inline = numba.njit(forceinline=True, **_OPTIONS)
serial = numba.njit(nogil=True, **_OPTIONS)
parallel = numba.njit(parallel=True, **_OPTIONS)

_LOG_TERMS = tuple(2 / k for k in range(17, 0, -2))
_EXP_TERMS = tuple(1 / math.factorial(k) for k in range(11, -1, -1))
_ROOT_HALF = int(np.float64(0.5**0.5).view(np.int64))
_PIECES, _TERMS = 1024, 6


def blocked(function, threads=1, block=16384, shape=()):
    """A NumPy function of columns, run on blocks that fit the cache."""

    def run(*arrays):
        rows = len(arrays[0])
        if rows <= block:
            return function(*arrays)
        result = np.empty((*shape, rows))

        def fill(part):
            for start in range(part * block, rows, threads * block):
                result[..., start : start + block] = function(
                    *(each[start : start + block] for each in arrays)
                )

        list((POOL.map if threads > 1 else map)(fill, range(threads)))
        return result

    return run


def threaded(function, **options):
    return blocked(function, CORES, **options)


@functools.cache
def legendre(size):
    """Gauss–Legendre nodes and weights on (0, 1)."""
    nodes, weights = np.polynomial.legendre.leggauss(size)
    return (nodes + 1) / 2, weights / 2


def panels(cuts, size=48):
    """Nodes and weights of that rule between successive cuts, which run along the last axis."""
    cuts = np.asarray(cuts, float)
    (nodes, weights), widths = legendre(size), np.diff(cuts)[..., None]
    shape = (*cuts.shape[:-1], -1)
    return (cuts[..., :-1, None] + widths * nodes).reshape(shape), (widths * weights).reshape(shape)


@inline
def horner(terms, x):
    total = 0.0
    for k in range(len(terms)):
        total = total * x + terms[k]
    return total


@inline
def log(x):
    """Numba's own calls the C library, which keeps a loop from being vectorised."""
    bits = np.float64(x).view(np.int64)
    exponent = (bits - _ROOT_HALF) >> 52
    rest = np.int64(bits - (exponent << 52)).view(np.float64)
    s = (rest - 1) / (rest + 1)
    return s * horner(_LOG_TERMS, s * s) + np.int32(exponent) * math.log(2)


@inline
def exp(x):
    x = min(max(x, -700.0), 700.0)
    power = np.floor(x * (1 / math.log(2)) + 0.5)
    scale = np.int64((np.int64(np.int32(power)) + 1023) << 52).view(np.float64)
    return scale * horner(_EXP_TERMS, x - power * math.log(2))


def interpolant(function, low, high, degree=120):
    """A slow function of one number, made quick enough to fill a table."""
    x = chebyshev.chebpts1(degree + 1)
    terms = chebyshev.chebfit(x, [function(low + (high - low) * (u + 1) / 2) for u in x], degree)
    return lambda at: chebyshev.chebval(2 * (at - low) / (high - low) - 1, terms)


def fit_table(function, low, high):
    """Quintics on pieces that the leading bits of a positive number pick out."""
    first, last = np.array([low, high], float).view(np.int64).tolist()
    shift = ((last - first) // (_PIECES - 1)).bit_length()
    start = first >> shift
    edges = (np.arange(start, (last >> shift) + 2) << shift).view(np.float64)
    within = chebyshev.chebpts1(_TERMS) / 2
    values = function(edges[:-1, None] + np.diff(edges)[:, None] * (within + 0.5))
    terms = np.reshape(values, (-1, len(edges) - 1, _TERMS)) @ np.linalg.inv(np.vander(within)).T
    return start, shift, np.ascontiguousarray(terms.swapaxes(0, 1))


@inline
def look_up(x, start, shift, terms, output):
    bits = np.float64(x).view(np.int64)
    piece = min(np.uint64((bits >> shift) - start), np.uint64(len(terms) - 1))
    fraction = (bits << (52 - shift)) & (2**52 - 1)
    within = np.int64(fraction | 1023 << 52).view(np.float64) - 1.5
    total = terms[piece, output, 0]
    for k in range(1, _TERMS):
        total = total * within + terms[piece, output, k]
    return total


@functools.cache
def _table_kernel(statistic, outputs):
    @parallel
    def kernel(a, b, start, shift, terms, result):
        for row in numba.prange(len(a)):
            x = statistic(a[row], b[row])
            for output in range(outputs):
                result[output, row] = look_up(x, start, shift, terms, output)

    return kernel


def numba_table(function, statistic, low, high):
    """Look up `function(statistic(a, b))`, for one column or two."""
    table = fit_table(function, low, high)
    outputs = table[2].shape[1]
    kernel = _table_kernel(statistic, outputs)

    def run(*arrays):
        # NumPy asks for huge pages, so its new arrays are quicker to fill than Numba's.
        result = np.empty((outputs, len(arrays[0])))
        kernel(arrays[0], arrays[-1], *table, result)
        return result if outputs > 1 else result[0]

    return run


@inline
def _moved(x, _):
    return x + 96.0


def numba_signed_table(function, low, high):
    """For a slow function of a number within ±32, moved to where the pieces are even."""
    quick = interpolant(function, low - 0.1, high + 0.1)
    return numba_table(lambda x: quick(x - 96), _moved, low + 96, high + 96)


def filling(kernel, *settings):
    """A function of columns, from a kernel whose last argument is the result."""

    def run(*arrays):
        result = np.empty(len(arrays[0]))
        kernel(*arrays, *settings, result)
        return result

    return run


def stencil(function, at, step):
    """The value, slope and curvature of a smooth function, by seven-point differences."""
    values = np.array([function(at + k * step) for k in range(-3, 4)])
    slope = np.dot([-1, 9, -45, 0, 45, -9, 1], values) / (60 * step)
    return values[3], slope, np.dot([2, -27, 270, -490, 270, -27, 2], values) / (180 * step**2)
