"""Tells from a segment's own motion whether it was given the wrong centre or frame."""

import numpy as np

from luncosim_runtime.oem.segment import Array, Segment

_EARTH, _MOON = 399, 301
_GM = {_EARTH: 3.986e14, _MOON: 4.9028e12}
_SPIN = np.array([0, 0, 2.6617e-6])  # the Moon's, in its own frame
_NAMES = {
    (_EARTH, False): "the Earth in an inertial frame",
    (_MOON, False): "the Moon in an inertial frame",
    (_MOON, True): "the Moon in its own turning frame",
}
_FIT = 0.01  # of gravity, which leaves room for harmonics and third bodies
_BETTER = 3  # times
_FEWEST = 4  # states


def other_reading(segment: Segment) -> str:
    """What it falls freely around, if that is not what it says. Powered flight fits nothing, and is believed."""
    if len(segment.times) < _FEWEST:
        return ""
    misfits = {reading: _misfit(segment, *reading) for reading in _NAMES}
    best = min(misfits, key=lambda reading: misfits[reading])
    gravity = np.median(_GM[best[0]] / np.square(segment.states[:, :3]).sum(axis=1))
    is_clear = misfits[best] < min(_FIT * gravity, misfits[segment.body, segment.is_fixed] / _BETTER)
    return _NAMES[best] if is_clear else ""


def _misfit(segment: Segment, body: int, is_fixed: bool) -> float:
    """The typical acceleration that free fall leaves unexplained, by Simpson's rule over each interval."""

    def pull(at: Array, velocity: Array) -> Array:
        found: Array = -_GM[body] * at / np.maximum(np.linalg.norm(at, axis=1, keepdims=True), 1) ** 3
        return found - np.cross(_SPIN, 2 * velocity + np.cross(_SPIN, at)) if is_fixed else found

    at, velocity, spans = segment.states[:, :3], segment.states[:, 3:], np.diff(segment.times)[:, None]
    gains, ends = np.diff(velocity, axis=0), pull(at, velocity)
    middles = pull((at[1:] + at[:-1]) / 2 - gains * spans / 8, np.diff(at, axis=0) / spans)
    return float(np.median(np.linalg.norm(gains / spans - (ends[1:] + 4 * middles + ends[:-1]) / 6, axis=1)))
