"""What a fit leaves over: how its errors go together in time, and whether they are noise at all.

The noise is taken for white noise plus a first-order lag. Cosines make such noise nearly independent, so each
candidate's restricted likelihood costs one pass. The candidates are averaged by it, since few logs single one out.
"""

import math
from statistics import NormalDist

import numpy as np
from msgspec import Struct
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from luncosim_runtime.study.statistics import Floats

_SHARES = (0.1, 0.25, 0.5, 0.75, 0.9, 0.99, 1.0)  # of the variance, that is in the lag
_LAGS = 12
_LIKELIER = 1.5  # the log of how much likelier than white noise a candidate must be, to be believed
_SURELY = 7.0
_FEWEST_STRETCHES = 12  # a lag of more than the log's length over this is a pattern, not noise
_NEGLIGIBLE = 2e-3  # of a column's own deviation


class Noise(Struct, frozen=True):
    scatter: Floats  # the covariance of the slopes' products with the noise
    freedom: float
    inflation: float = 1.0  # how many values say as much as one independent value
    lag: float = 0.0  # in values; zero unless the residuals surely go together


def noise_of(residuals: Floats, slopes: Floats) -> Noise:
    count, left, shapes = len(residuals), _cosines(residuals[:, np.newaxis])[:, 0], _cosines(slopes)
    basis, sizes, _ = np.linalg.svd(shapes, full_matrices=False)
    basis = basis[:, sizes > 1e-6 * sizes.max()]
    freedom, cosines = count - basis.shape[1], np.cos(np.pi * np.arange(count) / count)

    def candidate(lag: float, share: float) -> tuple[float, Floats, float]:
        kept = math.exp(-1 / lag)
        spectrum = 1 - share + share * (1 - kept**2) / (1 - 2 * kept * cosines + kept**2)
        weighted = basis.T / spectrum
        normal, pull = weighted @ basis, weighted @ left
        variance = max(float(left**2 @ (1 / spectrum) - pull @ np.linalg.solve(normal, pull)) / freedom, 1e-30)
        likelihood = -(np.log(spectrum).sum() + np.linalg.slogdet(normal)[1] + freedom * math.log(variance)) / 2
        return float(likelihood), variance * (shapes.T * spectrum) @ shapes, lag

    white, plain, _ = candidate(1, 0)
    candidates = [candidate(lag, share) for lag in np.geomspace(0.5, count / 3, _LAGS) for share in _SHARES]
    likelihoods, scatters, lags = map(np.array, zip(*candidates, strict=True))
    if (gain := likelihoods.max() - white) < _LIKELIER or not plain.any():
        return Noise(plain, freedom)
    weights = np.exp(likelihoods - likelihoods.max())
    scatter = np.tensordot(weights / weights.sum(), scatters, 1)
    inflation = max(1.0, float(np.trace(scatter) / np.trace(plain)))
    return Noise(
        scatter, max(8.0, freedom / inflation), inflation, float(lags[likelihoods.argmax()] * (gain > _SURELY))
    )


def misfit(measured: Floats, residuals: Floats, step_error: Floats, noise: Noise, stated: float | None) -> str:
    """Why these residuals are no noise, if they are not. A miss that the tick explains is the interval's to cover."""
    size, spread, count = _rms(residuals), float(measured.std()), len(residuals)
    if size <= 2 * _rms(step_error) + 1e-7 * _rms(measured):
        return ""
    if stated is not None:
        allowed = stated * (1.25 + 3 / math.sqrt(2 * count))
        return f"and its noise is {stated:.3g}; mend the model, or fit more of it" * (size > allowed)
    if not noise.lag or size <= _NEGLIGIBLE * spread:
        return ""
    is_smooth = _rms(np.diff(residuals)) < 0.2 * size
    is_pattern = is_smooth or noise.lag * _FEWEST_STRETCHES > count or size > 0.7 * spread
    return "in a pattern that is no noise; mend the model, or if the sensor drifts so, give its `noise`" * is_pattern


def outliers(measured: Floats, residuals: Floats) -> NDArray[np.intp]:
    """The few rows that stand far from their neighbours and from the model, if they make most of the miss."""
    jumps = np.abs(residuals - np.median(sliding_window_view(np.pad(residuals, 3, "reflect"), 7), axis=1))
    usual = max(float(np.median(np.abs(np.diff(residuals)))), _NEGLIGIBLE * float(measured.std()) / 10)
    rows = np.flatnonzero(jumps > 10 * usual)
    outweigh = 2 * np.sum(residuals[rows] ** 2) > np.sum(residuals**2)
    return rows if outweigh and 5 * len(rows) <= len(residuals) else rows[:0]


def student(freedom: float) -> float:
    """The 97.5% point of Student's t, by the Cornish-Fisher series."""
    z = NormalDist().inv_cdf(0.975)
    terms = z, (z**3 + z) / 4, (5 * z**5 + 16 * z**3 + 3 * z) / 96, (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384
    return sum(term / freedom**power for power, term in enumerate(terms))


def _rms(values: Floats) -> float:
    return math.sqrt(np.mean(values**2))


def _cosines(columns: Floats) -> Floats:
    """The orthonormal discrete cosine transform of each."""
    count = len(columns)
    turns = np.exp(-0.5j * np.pi * np.arange(count) / count)[:, np.newaxis]
    found = (np.fft.rfft(columns, 2 * count, axis=0)[:count] * turns).real * math.sqrt(2 / count)
    found[0] /= math.sqrt(2)
    return np.asarray(found, np.float64)
