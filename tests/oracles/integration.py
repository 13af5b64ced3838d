"""Adaptive integration in logs. Integrands are evaluated in 40 digits, and summed in doubles."""

import itertools
import math

import mpmath
from scipy.integrate import quad

mp = mpmath.mp.clone()
mp.dps = 40

_NEGLIGIBLE = 50


def log_integral(log_f, low, high, landmarks=()):
    """log ∫ exp(log_f) over (low, high). `landmarks` are (place, width) of its peaks and kinks."""
    return _integrate(log_f, None, low, high, landmarks)[0]


def expectation(function, log_f, low, high, landmarks=()):
    """The mean of a function under the density that is proportional to exp(log_f)."""
    return _integrate(log_f, function, low, high, landmarks)[1]


def _integrate(log_f, function, low, high, landmarks):
    low, high = mp.mpf(low), mp.mpf(high)
    if high <= low:
        return -mp.inf, None
    place, position, first, last = _opening(low, high)

    def height(t):
        x, log_stretch = place(t)
        return log_f(x) + log_stretch

    cuts = {first, last, mp.zero, *(sign * mp.mpf(3) ** k for sign in (-1, 1) for k in range(11))}
    for centre, width in landmarks:
        powers = [*range(9), *range(10, 40, 2)] if width else []
        steps = [0, *(sign * mp.mpf(width) * 5**k for sign in (-1, 1) for k in powers)]
        cuts |= {position(x) for x in (mp.mpf(centre) + step for step in steps) if low < x < high}
    panels, peak = _panels(height, sorted(t for t in cuts if first <= t <= last))
    if peak == -mp.inf:
        return peak, None

    def density(t):
        return math.exp(max(height(t) - peak, -700))

    mass = _sum(density, panels)
    weighted = function and _sum(lambda t: density(t) * float(function(place(t)[0])), panels)
    return peak + mp.log(mass), function and weighted / mass


def _opening(low, high):
    """A map from t to x with its log derivative, the inverse map, and the range of t."""
    # Mass can pile up against the end of a domain, and against no other end.
    first, last = (mp.mpf(2e5 if end in (0, 1, -1, mp.inf, -mp.inf) else 70) for end in (low, high))
    if low == -mp.inf and high == mp.inf:
        return (lambda t: (mp.sinh(t), mp.log(mp.cosh(t)))), mp.asinh, mp.mpf(-600), mp.mpf(600)
    if high == mp.inf:
        return (lambda t: (_beside(low, mp.exp(t)), t)), (lambda x: mp.log(x - low)), -first, last
    if low == -mp.inf:
        return (lambda t: (_beside(high, -mp.exp(t)), t)), lambda x: mp.log(high - x), -last, first

    def place(t):
        odds = mp.exp(-abs(t))
        gap = (high - low) * odds / (1 + odds)
        return _beside(low, gap) if t < 0 else _beside(high, -gap), mp.log(gap / (1 + odds))

    return place, lambda x: mp.log((x - low) / (high - x)), -first, last


def _beside(end, gap):
    # Kept exact, so that 1 − x recovers a gap of any smallness.
    return mp.fadd(end, gap, exact=abs(end) == 1 and abs(gap) < 1e-15)


def _panels(height, cuts):
    """Halve panels until each peak is level and each flank gentle, and drop those with no mass."""
    heights = {t: height(t) for t in cuts}
    for _ in range(400):
        cuts, peak = sorted(heights), max(heights.values())
        levels = [-mp.inf, *(heights[t] for t in cuts), -mp.inf]
        tops = {t for i, t in enumerate(cuts) if levels[i] < levels[i + 1] >= levels[i + 2]}
        rough = []
        for a, b in itertools.pairwise(cuts):
            upper, lower = max(heights[a], heights[b]), min(heights[a], heights[b])
            allowed = 1 if a in tops or b in tops else 25 + 2 * (peak - upper)
            visible = upper > peak - _NEGLIGIBLE or a in tops or b in tops
            if visible and upper - lower > allowed and b - a > 1e-25:
                rough.append((a + b) / 2)
        if not rough:
            break
        heights.update((t, height(t)) for t in rough)
    pairs = itertools.pairwise(cuts)
    bounds = {(a, b): max(heights[a], heights[b]) + mp.log(b - a) for a, b in pairs}
    floor = max(bounds.values()) - _NEGLIGIBLE
    return sorted((p for p in bounds if bounds[p] > floor), key=bounds.get, reverse=True), peak


def _sum(integrand, panels):
    total = 0.0
    for a, b in panels:
        width = float(b - a)
        part = quad(
            lambda s, a=a, b=b: integrand(a + (b - a) * s),
            0,
            1,
            epsabs=1e-13 * abs(total) / width,
            epsrel=1e-12,
            full_output=True,
        )
        total += width * part[0]
    return total
