"""Shades the map's terrain on a thread, and keeps the last few windows."""

import weakref
import zlib
from collections.abc import Callable
from copy import copy
from functools import cached_property, partial
from pathlib import Path

import msgspec
from msgspec.structs import replace

from luncosim_core.commands.map import Relief
from luncosim_core.commands.mission import Site
from luncosim_core.diagnostics import FaultError, InputError
from luncosim_core.map_window import MapWindow
from luncosim_runtime.control.readers.background import BackgroundReads
from luncosim_runtime.control.readers.bearings import frame_of
from luncosim_runtime.record.restore_sources import PastRun, Restored
from luncosim_runtime.scene.mechanics import Vector
from luncosim_runtime.terrain.elevation_model import ElevationModel, elevation_models
from luncosim_runtime.terrain.ground import Ground
from luncosim_runtime.terrain.raster import RasterError
from luncosim_runtime.terrain.relief import Survey, survey_of
from luncosim_runtime.terrain.skyline import Skyline

_KEPT = 8
_SUN_DIGITS = 4  # 0.006 degrees, which is a hundredth of the Sun's width
_PATIENCE_S = 0.005


class Reliefs:
    def __init__(self, site: Site | None, open_ground: Callable[[], Ground]) -> None:
        """`open_ground` is called on the thread."""
        self._site, self._open_ground, self._problem = site, open_ground, ""
        self._reads = BackgroundReads()
        self._surveys: dict[MapWindow, Survey] = {}  # only the thread has these
        self._latest: dict[MapWindow, tuple[Vector | None, Relief]] = {}

    def held(self, window: MapWindow, checksum: int | None) -> Relief | None:
        latest = self._latest.get(window)
        return latest[1] if latest and latest[1].checksum == checksum else None

    def poll(self, window: MapWindow, find_sun: Callable[[], Vector | None]) -> Relief | None:
        """None means: ask again. It is for the Sun of the first asking, or a fast run would never get one."""
        done = self._reads.poll(window, lambda: self._work(window, _rounded(find_sun())), _PATIENCE_S)
        if done:
            self._latest.pop(window, None)
            self._latest = dict([*self._latest.items(), (window, done)][-_KEPT:])
        return done[1] if done else None

    def _work(self, window: MapWindow, sun: Vector | None) -> Callable[[], tuple[Vector | None, Relief]]:
        latest = self._latest.get(window)
        return (lambda: latest) if latest and latest[0] == sun else partial(self._shaded, window, sun)

    def _shaded(self, window: MapWindow, sun: Vector | None) -> tuple[Vector | None, Relief]:
        if not self._site:
            return sun, Relief(0)
        try:
            survey = self._surveys.pop(window, None) or survey_of(self._skyline, frame_of(self._site), window)
            self._surveys = dict([*self._surveys.items(), (window, survey)][-_KEPT:])
            relief = survey.relief(sun)
        except FaultError as problem:
            relief = Relief(0, problem=str(problem))
        relief = replace(relief, samples=[], problem=self._problem) if self._problem else relief
        return sun, replace(relief, checksum=zlib.crc32(msgspec.msgpack.encode(relief)))

    @cached_property
    def _skyline(self) -> Skyline | None:
        """None if the Moon is a smooth sphere, or must be drawn as one."""
        if not (self._site and self._site.terrain):
            return None
        try:
            models = self._open_ground().models
        except (InputError, RasterError) as problem:
            self._problem = problem.diagnostics[0].message if isinstance(problem, InputError) else str(problem)
            return None
        plain = max((layer.plain for layer in self._site.terrain if layer.plain is not None), default=None)
        return Skyline(Ground(map(copy, models)), plain)  # copies, or it would share its scratch space with the run's


class RecordedTerrain:
    """A record's elevation models, which are on disk for as long as this is kept."""

    def __init__(self, record: Path, site: Site | None) -> None:
        self._record, self._site = record, site

    def ground(self) -> Ground:
        if not (site := self._site):
            return Ground(())
        models: list[ElevationModel] = []
        with PastRun(self._record) as record:
            restored = Restored(record)
            weakref.finalize(self, restored.remove)
            restored.fill()
            images = (name for name in record.facts.large_files if name.lower().endswith(".img"))  # of PDS labels
            for name in (*images, *(layer.file for layer in site.terrain)):
                _bring(restored, Path(name))
        for layer in site.terrain:
            whole = elevation_models(restored.path(layer.file))
            models += (model.around(site.latitude, site.longitude, layer.window) for model in whole)
        return Ground(models)


def _bring(restored: Restored, recorded: Path) -> None:
    try:
        restored.link_large_files([str(recorded)])
        state = "" if restored.path(str(recorded)).is_file() else "is missing"
    except InputError as problem:
        state = "has changed" if problem.diagnostics[0].code == "changed-data" else "is missing"
    if state:
        raise RasterError(f"{recorded.name} {state}; put the run's beside the record, and open that again")


def _rounded(sun: Vector | None) -> Vector | None:
    return sun and (round(sun[0], _SUN_DIGITS), round(sun[1], _SUN_DIGITS), round(sun[2], _SUN_DIGITS))
