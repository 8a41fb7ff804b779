"""Reads a Twin's scenes and model sources. One that is used again reads only what its new values change."""

from collections.abc import Mapping
from pathlib import Path

from luncosim_runtime.evidence.lookups import NotedAssets
from luncosim_runtime.kinds.table import kinds_for
from luncosim_runtime.modelica.sources import Finder
from luncosim_runtime.scene.mission import Mission
from luncosim_runtime.scene.read import Stage
from luncosim_runtime.scene.recent import Recent

_OPEN_STAGES = 16


class Scenes:
    """It sees each file as it first read it."""

    def __init__(self, assets: NotedAssets) -> None:
        self.assets = assets
        self.finder = Finder()
        self._stages = Recent[Stage](_OPEN_STAGES)

    def read(self, scene: Path, values: Mapping[str, str], variants: Mapping[str, str]) -> Mission:
        return self.stage(scene, values, variants).read(values)

    def stage(self, scene: Path, values: Mapping[str, str], variants: Mapping[str, str]) -> Stage:
        key = scene, tuple(values), tuple(variants.items())
        return self._stages.get(key, lambda: Stage(scene, self.assets, variants, values, kinds_for))
