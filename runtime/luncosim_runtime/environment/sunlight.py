"""The Sun light's two angles. Each follows the sky, or stays as authored, until something writes its input."""

import math

from luncosim_core.diagnostics import FaultError
from luncosim_runtime.cosim.ports import PortTable
from luncosim_runtime.environment.ports import LIGHT_PORTS
from luncosim_runtime.environment.sky import Sky
from luncosim_runtime.physics.symbols import Slots
from luncosim_runtime.scene.origin import locate
from luncosim_runtime.scene.surroundings import MOST_AZIMUTH, MOST_ELEVATION, SUN, Light, Surroundings
from luncosim_runtime.scene.vectors import bearing


class Sunlight:
    SAVED = ("_natural", "_once_overridden", "angles")

    def __init__(self, light: Light, surroundings: Surroundings, table: PortTable, slots: Slots, sky: Sky) -> None:
        self._table = table
        self._sky = sky
        self._site = surroundings.site if surroundings.epoch_jd else ""
        self.inputs, self._outputs = (
            [slots[light.path, "in", name] for name in LIGHT_PORTS],
            [slots[light.path, "out", name] for name in LIGHT_PORTS],
        )
        self._natural = light.azimuth, light.elevation
        self._once_overridden: set[int] = set()
        # None while the Sun is where the sky puts it.
        self.angles: tuple[float, float] | None = None

    def follow_sky(self) -> None:
        if self._site:
            self._natural = bearing(self._sky.frame(self._site).inside(self._sky.centre(SUN)))

    def publish(self) -> None:
        cells, (azimuth, elevation) = self._table.cells, self._natural
        is_natural = True
        if not self._table.driven.isdisjoint(self.inputs):
            if self._is_written(self.inputs[0]):
                azimuth, is_natural = cells[self.inputs[0]], False
            if self._is_written(self.inputs[1]):
                elevation, is_natural = cells[self.inputs[1]], False
            if abs(elevation) > MOST_ELEVATION:
                raise self._out_of_range(self.inputs[1], MOST_ELEVATION)
            # An azimuth may wind on past a full turn, but not leap there.
            if abs(azimuth) > MOST_AZIMUTH and abs(azimuth - cells[self._outputs[0]]) > math.tau:
                raise self._out_of_range(self.inputs[0], MOST_AZIMUTH)
        self.angles = None if is_natural and self._site else (azimuth, elevation)
        cells[self._outputs[0]], cells[self._outputs[1]] = azimuth, elevation

    def _out_of_range(self, slot: int, most: float) -> FaultError:
        port = self._table.ports[slot]
        message = f"{port.info.name} is {self._table.cells[slot]:g}, which is beyond ±{most:.2f} rad; give it radians"
        return FaultError("out-of-range", port.info.prim, message, locate(port.origin))

    def _is_written(self, slot: int) -> bool:
        table, port = self._table, self._table.ports[slot]
        if table.is_overridden(slot):
            self._once_overridden.add(slot)
            return True
        # Releasing an override puts back the value from before it.
        is_released = slot in self._once_overridden and not port.driven and table.cells[slot] == port.initial
        return slot in table.driven and not is_released
