"""A message's segments, checked, and the position that they give at an instant."""

import math
import re
from bisect import bisect_right
from collections.abc import Collection
from functools import lru_cache
from itertools import pairwise
from pathlib import Path

import numpy as np

from luncosim_core import dates
from luncosim_core.diagnostics import InputError, advice
from luncosim_runtime.oem.free_fall import other_reading
from luncosim_runtime.oem.segment import USUAL_RULE, Rule, Segment
from luncosim_runtime.oem.syntax import VERSION, Block, read_blocks, refusal

_NOTES = {"CLASSIFICATION", "CREATION_DATE", "ORIGINATOR", "MESSAGE_ID"}
_METADATA = {
    *("OBJECT_NAME", "OBJECT_ID", "CENTER_NAME", "REF_FRAME", "REF_FRAME_EPOCH", "TIME_SYSTEM", "START_TIME"),
    *("USEABLE_START_TIME", "USEABLE_STOP_TIME", "STOP_TIME", "INTERPOLATION", "INTERPOLATION_DEGREE"),
}
# By name: the NAIF id, and a distance from the centre that is below all of the ground.
_CENTRES = {"MOON": (301, 1_725_000.0), "EARTH": (399, 6_345_000.0)}
_ALIASES = {"LUNA": "MOON", "301": "MOON", "399": "EARTH"}  # GMAT's name, and NAIF's ids
_INERTIAL = ("ICRF", "ICRF2", "ICRF3", "GCRF", "EME2000", "J2000")  # they differ by 0.02 arcseconds at most
_MOON_FIXED = ("MOON_ME", "IAU_MOON")
_BEHIND_TT = {"UTC": None, "TAI": 32.184, "GPS": 51.184, "TT": 0.0, "TDB": 0.0}
_EPOCH = re.compile(r"\d{4}-(\d\d-\d\d|\d{3})T\d\d:\d\d:\d\d(\.\d+)?Z?", re.ASCII)
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_MOST_DEGREE = 19
_MOST_SPEED, _MOST_DISTANCE = 50e3, 1e11
_MOST_ERROR = 5e-4  # of the distance from the centre
_SEAM_S = 1.0  # segments that miss or overlap by no more than this meet
_ROUNDING_S = 0.005  # of a date


class Message:
    def __init__(self, segments: list[Segment]) -> None:
        self.segments = segments
        self._starts = [segment.start for segment in segments]

    def segment_at(self, instant: float) -> Segment:
        return self.segments[max(0, bisect_right(self._starts, instant) - 1)]

    def stretch_from(self, instant: float) -> list[Segment]:
        """The segments that follow on from that instant without a gap. None if it is in none."""
        first = self.segment_at(instant + _SEAM_S)
        if not first.start - _SEAM_S <= instant <= first.stop + _ROUNDING_S:
            return []
        stretch = [first]
        for later in self.segments[self.segments.index(first) + 1 :]:
            if later.start > stretch[-1].stop + _SEAM_S:
                break
            stretch.append(later)
        return stretch

    def seconds_from(self, instant: float) -> float:
        """How long it lasts, from an instant that it covers."""
        return self.stretch_from(instant)[-1].stop - instant + _ROUNDING_S


def read_message(file: Path) -> Message:
    status = file.stat()
    return _read(file, status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=16)
def _read(file: Path, *_version: int) -> Message:
    header, *blocks = read_blocks(file)
    if VERSION not in header.keywords:
        raise refusal(file, 1, f"the file has no {VERSION}; give a CCSDS Orbit Ephemeris Message")
    _Keywords(file, header, {VERSION, *_NOTES}).choice(VERSION, ("1.0", "2.0", "3.0"))
    if not blocks:
        raise refusal(file, 1, "the file has no segment; give one that holds states")
    described = [_Keywords(file, block, _METADATA | _NOTES) for block in blocks]
    for before, after in pairwise(described):
        if (name := after.text("OBJECT_NAME")) != before.text("OBJECT_NAME"):
            raise after.refusal("OBJECT_NAME", f"is {name!r:.40}, which is a second object; give each its own file")
        if len({it.block.keywords.get("OBJECT_ID", ("", 0))[0].upper() for it in (before, after)} - {""}) > 1:
            raise after.refusal("OBJECT_ID", "changes, so this is a second object; give each its own file")
    segments = sorted(map(_segment, described), key=lambda segment: segment.start)
    for first, second in pairwise(segments):
        if second.start < first.stop - _SEAM_S:
            message = f"this segment overlaps the one at line {first.line}; part them with USEABLE_START_TIME"
            raise refusal(file, second.line, message)
    return Message(segments)


class _Keywords:
    def __init__(self, file: Path, block: Block, known: Collection[str]) -> None:
        self.file, self.block = file, block
        for name in block.keywords:
            if name not in known:
                raise self.refusal(name, f"is not a keyword of this part of an OEM; {advice(name, known, 'remove it')}")

    def refusal(self, name: str, message: str, code: str = "bad-ephemeris") -> InputError:
        return refusal(self.file, self.block.keywords.get(name, ("", self.block.line))[1], f"{name} {message}", code)

    def text(self, name: str) -> str:
        if not (value := self.block.keywords.get(name, ("", 0))[0]):
            raise self.refusal(name, "is missing from this segment; add it")
        return value.upper()

    def choice(self, name: str, allowed: Collection[str]) -> str:
        if (value := self.text(name)) not in allowed and _ALIASES.get(value) not in allowed:
            message = f"is {value!r:.40}, which is not supported; export the file with one of {', '.join(allowed)}"
            raise self.refusal(name, message, "unsupported")
        return _ALIASES.get(value, value)

    def instant(self, written: str, line: int, system: str) -> float:
        if not _EPOCH.fullmatch(written):
            message = f"{written!r:.40} is not a date; write 2027-03-04T11:20:00 or 2027-063T11:20:00"
            raise refusal(self.file, line, message)
        try:
            instant = dates.instant_of(written, _BEHIND_TT[system])
        except dates.DateError as problem:
            raise refusal(self.file, line, str(problem)) from None
        # TDB swings about TT once a year, with the Earth's mean anomaly.
        return instant - 0.001657 * math.sin(6.24006 + 1.99097e-7 * instant) if system == "TDB" else instant

    def rule(self) -> Rule:
        if "INTERPOLATION" not in self.block.keywords:
            return USUAL_RULE
        if (method := self.choice("INTERPOLATION", ("HERMITE", "LAGRANGE", "LINEAR"))) == "LINEAR":
            return Rule(False, 1)
        degree = self.text("INTERPOLATION_DEGREE")
        if not (re.fullmatch(r"\+?[0-9]{1,4}", degree) and 1 <= int(degree) <= _MOST_DEGREE):
            raise self.refusal("INTERPOLATION_DEGREE", f"is {degree:.40}; give a whole number from 1 to {_MOST_DEGREE}")
        # Hermite's takes each state whole, and two of them at least.
        return Rule(True, max(3, int(degree) | 1)) if method == "HERMITE" else Rule(False, int(degree))


def _segment(keywords: _Keywords) -> Segment:
    file, (line, given, rows) = keywords.file, keywords.block
    centre, system = keywords.choice("CENTER_NAME", _CENTRES), keywords.choice("TIME_SYSTEM", _BEHIND_TT)
    frame = keywords.choice("REF_FRAME", _INERTIAL + _MOON_FIXED * (centre == "MOON"))
    if len(rows) < 2:
        raise refusal(file, line, "this segment has fewer than two states, so nothing lies between them; add more")
    for words, at in rows:
        if len(words) not in (7, 10) or not all(map(_NUMBER.fullmatch, words[1:])):
            raise refusal(file, at, "this is not a state; give a date, then six or nine numbers in km and seconds")
    times = np.array([keywords.instant(words[0], at, system) for words, at in rows])
    with np.errstate(over="ignore"):
        states = np.array([words[1:7] for words, _ in rows], float) * 1000
        distances, speeds = np.linalg.norm(states.reshape(-1, 2, 3), axis=2).T
    body, floor = _CENTRES[centre]
    for wrong, problem in (
        (
            np.diff(times, prepend=-np.inf) <= 0,
            "is no later than the one before; order them, and begin a segment at a burn",
        ),
        ((speeds > _MOST_SPEED) | (distances > _MOST_DISTANCE), "is too fast or too far; an OEM is in km and km/s"),
        (distances < floor, f"is inside the {centre.title()}; give km from its centre, or check CENTER_NAME"),
    ):
        if wrong.any():
            raise refusal(file, rows[wrong.argmax()][1], f"this state {problem}")
    starts, stops = (
        [keywords.instant(*given[name], system) for name in (end, f"USEABLE_{end}") if name in given]
        for end in ("START_TIME", "STOP_TIME")
    )
    if keywords.text("STOP_TIME") and stops[0] > times[-1] + max(_SEAM_S, np.diff(times).max()):
        raise keywords.refusal("STOP_TIME", "is well after the last state; copy the file again, whole")
    span = max(float(times[0]), *starts, -math.inf), min(float(times[-1]), *stops)
    if span[0] > span[1]:
        raise refusal(file, line, "this segment's start and stop times leave none of its states in use; correct them")
    segment = Segment(body, frame in _MOON_FIXED, times, states, keywords.rule(), span, line)
    errors = segment.errors()
    if (wrong := errors > _MOST_ERROR * distances[:-1]).any():
        at = int(wrong.argmax())
        message = (
            f"the path is uncertain by {errors[at] / 1000:.3g} km in the {times[at + 1] - times[at]:.6g} s after this"
            " state; export states more often, with velocities that match them, and begin a segment at each burn"
        )
        raise refusal(file, rows[at][1], message, "sparse-ephemeris")
    if other := other_reading(segment):
        name = "REF_FRAME" if centre.title() in other else "CENTER_NAME"
        message = f"is {keywords.text(name)}, but the states are those of an orbit around {other}; correct it"
        raise keywords.refusal(name, message)
    return segment
