"""What the map asks the run for: the terrain, the tracks and the bearings."""

import math

from luncosim_core.commands.map import (
    MOST_TRACKS,
    Bearings,
    ReadBearings,
    ReadRelief,
    ReadTrack,
    Relief,
    ReliefChecksum,
    Track,
)
from luncosim_core.map_window import MapWindow
from luncosim_tui.console.run.mirror import Mirror

_BEARINGS_S, _TRACK_S, _SHADOWS_S = 0.3, 0.5, 1.0  # between askings
_SLOW_LINK_FACTOR = 5


class Layers:
    def __init__(self, *, is_round: bool, slow_link: bool) -> None:
        self._is_round, self._pace = is_round, _SLOW_LINK_FACTOR if slow_link else 1
        self._asked: MapWindow | None = None
        self._shaded: tuple[MapWindow, Relief] | None = None
        self._tracked: tuple[tuple[str, ...], MapWindow, Track] | None = None

    def relief(self, run: Mirror, wanted: MapWindow) -> tuple[MapWindow, Relief | None]:
        """The window to show. The last stays until the next is shaded, so that the ground never blinks."""
        if not self._is_round:
            return wanted, None
        # One window at a time, or a body that moves fast would never get any.
        if not self._asked or not _is_like(self._asked, wanted) or self._receive(run, self._asked):
            self._asked = wanted
            self._receive(run, wanted)
        return self._shaded if self._shaded and _is_like(self._shaded[0], wanted) else (wanted, None)

    def track(self, run: Mirror, bodies: list[str], window: MapWindow) -> Track | None:
        """Until that of a new window comes, it has the last one's bounds and no strokes."""
        paths = tuple(bodies[:MOST_TRACKS])
        if track := run.answers.to(ReadTrack(paths, window, run.moment), every=_TRACK_S * self._pace):
            self._tracked = paths, window, track
        if not self._tracked or self._tracked[0] != paths:
            return None
        return self._tracked[2] if self._tracked[1] == window else Track([], self._tracked[2].bounds)

    def bearings(self, run: Mirror, body: str) -> Bearings:
        return run.answers.to(ReadBearings(body, run.moment), every=_BEARINGS_S * self._pace) or Bearings()

    def ground_under(self, aspect: str, across: float, up: float) -> float | None:
        """In a side view, as far as the last profile tells."""
        if not self._shaded or self._shaded[0].aspect != aspect:
            return None
        window, relief = self._shaded
        column, row = window.place((across, up, 0.0))
        cut = relief.profile[math.floor(column)] if 0 <= column < len(relief.profile) else None
        return window.at(column, min(cut.top, cut.bottom, key=lambda it: abs(it - row)))[1] if cut else None

    def _receive(self, run: Mirror, window: MapWindow) -> bool:
        """Whether the run has answered for this window."""
        asked = ReliefChecksum(window, run.moment)
        checksum, held = run.answers.to(asked, every=_SHADOWS_S * self._pace), self._shaded
        if refusal := run.answers.refusal_of(asked):
            self._shaded = window, Relief(0, problem=refusal)
        elif checksum is not None and (not held or (held[0], held[1].checksum) != (window, checksum)):
            relief = run.answers.to(ReadRelief(window, run.moment, checksum))
            self._shaded = (window, relief) if relief else held
        return bool(self._shaded and self._shaded[0] == window)


def _is_like(one: MapWindow, other: MapWindow) -> bool:
    return (one.aspect, one.columns, one.rows) == (other.aspect, other.columns, other.rows)
