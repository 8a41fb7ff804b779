"""A table's interpolation and extrapolation, as one polynomial for each cell between its knots and beyond them."""

import numpy as np

from luncosim_runtime.cosim.participant import Values

# As the standard library's enumerations number them.
LINEAR, AKIMA, CONSTANT, FRITSCH_BUTLAND, STEFFEN, MODIFIED_AKIMA = range(1, 7)
HOLD, EXTEND, PERIODIC, FORBID = range(1, 5)


def curve(knots: Values, heights: Values, smoothness: int, extrapolation: int) -> Values:
    """By cell and power."""
    slopes = None
    if smoothness not in (LINEAR, CONSTANT):
        secants = _secants(knots, heights)
        if smoothness in (AKIMA, MODIFIED_AKIMA):
            padded = _padded(secants, extrapolation == PERIODIC)
            slopes = _blend(padded[1:-1], _akima_shares(padded, smoothness == MODIFIED_AKIMA))
        else:
            slopes = _monotonic_slopes(smoothness, np.diff(knots), secants)
    return _cells(knots, heights, slopes, smoothness, extrapolation)


def surface(first: Values, second: Values, heights: Values, smoothness: int, extrapolation: int) -> Values:
    """By the cell of each axis, then the power of each."""

    def along(knots: Values, values: Values, slopes: Values | None = None) -> Values:
        return np.swapaxes(_cells(knots, values, slopes, smoothness, extrapolation), 0, 1)

    if smoothness != AKIMA:
        return along(second, along(first, heights))
    # Akima's method of 1974: the twist at a knot blends those of the four cells around it, as the slopes do.
    down, across = _padded(_secants(first, heights), False), _padded(_secants(second, heights.T), False)
    shares_down, shares_across = _akima_shares(down, False), _akima_shares(across, False)
    twists = _padded(_secants(second, down[1:-1].T), False)[1:-1]
    above, below = _blend(twists[:, :-1], shares_across).T, _blend(twists[:, 1:], shares_across).T
    twist = (1 - shares_down) * above + shares_down * below
    slopes_down, slopes_across = _blend(down[1:-1], shares_down), _blend(across[1:-1], shares_across).T
    return along(second, along(first, heights, slopes_down), along(first, slopes_across, twist))


def _widths(knots: Values, like: Values) -> Values:
    return np.diff(knots).reshape(-1, *[1] * (like.ndim - 1))


def _secants(knots: Values, heights: Values) -> Values:
    """Along the first axis. A jump has none, and a single knot has one of zero."""
    if len(knots) == 1:
        return np.zeros_like(heights)
    widths, rises = _widths(knots, heights), np.diff(heights, axis=0)
    return np.asarray(np.divide(rises, widths, out=np.zeros_like(rises), where=widths > 0))


def _cells(knots: Values, heights: Values, slopes: Values | None, smoothness: int, extrapolation: int) -> Values:
    """Along the first axis, with the powers as a new last one. Slopes make it a cubic Hermite spline."""
    secants = _secants(knots, heights)
    cells = np.zeros((len(knots) + 1, *heights.shape[1:], 2 if slopes is None else 4))
    cells[0, ..., 0], cells[1:, ..., 0] = heights[0], heights
    if slopes is not None:
        widths, left, right = _widths(knots, heights), slopes[:-1], slopes[1:]
        cells[1:-1, ..., 1] = left
        cells[1:-1, ..., 2] = (3 * secants - 2 * left - right) / widths
        cells[1:-1, ..., 3] = (left + right - 2 * secants) / widths**2
    elif smoothness == LINEAR:
        cells[1:-1, ..., 1] = secants
    if extrapolation == EXTEND:
        cells[[0, -1], ..., 1] = (secants if slopes is None else slopes)[[0, -1]]
    return cells


def _padded(secants: Values, periodic: bool) -> Values:
    """With two more at each end."""
    rest = [(0, 0)] * (secants.ndim - 1)
    if periodic:
        return np.pad(secants, [(2, 2), *rest], "wrap")
    for _ in range(2):
        secants = np.pad(secants, [(1, 1), *rest], "reflect", reflect_type="odd")
    return secants


def _akima_shares(padded: Values, modified: bool) -> Values:
    """At each knot, the share that the later secant has in the slope."""
    weights = np.abs(np.diff(padded, axis=0)) + modified * np.abs(padded[1:] + padded[:-1]) / 2
    both = weights[2:] + weights[:-2]
    return np.asarray(np.divide(weights[:-2], both, out=np.full(both.shape, 0.5), where=both > 0))


def _blend(secants: Values, shares: Values) -> Values:
    return np.asarray((1 - shares) * secants[:-1] + shares * secants[1:])


def _monotonic_slopes(smoothness: int, widths: Values, secants: Values) -> Values:
    before, after, near, far = secants[:-1], secants[1:], widths[:-1], widths[1:]
    agree = before * after > 0
    if smoothness == STEFFEN:
        parabola = np.abs(before * far + after * near) / (near + far)
        inner = agree * np.sign(after) * np.minimum(parabola, 2 * np.minimum(np.abs(before), np.abs(after)))
    else:
        blend = (near + 2 * far) * after + (2 * near + far) * before
        inner = np.divide(3 * (near + far) * before * after, blend, out=np.zeros(len(blend)), where=agree)
    return np.concatenate([secants[:1], inner, secants[-1:]])
