"""The port table: every port's value in one array, and the ways to read and write one by name."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property

import numpy as np
from msgspec import Struct

from luncosim_core.commands.wiring import PortOwner
from luncosim_core.diagnostics import Location, advice
from luncosim_core.readings import Direction, PortInfo
from luncosim_runtime.cosim.wires import Wire, Wiring
from luncosim_runtime.scene.amounts import Intake
from luncosim_runtime.scene.origin import Origin
from luncosim_runtime.tables import key_of


class PortError(Exception):
    """A port cannot be found, or cannot take a value."""


class Port(Struct, frozen=True):
    info: PortInfo
    initial: float
    origin: Origin | Location
    writable: bool
    driven: bool  # wired, or given a value in USD
    only_zero: str  # why no other value can have an effect
    owner: PortOwner
    ignored: str  # why nothing takes its value
    may_be_infinite: bool = False  # a model's local variable that nothing reads
    most: float = math.inf  # the largest size that it can take
    is_shifted: bool = False  # a wire added a temperature scale's offset to what it holds
    unexposed: str = ""  # why this input of a network's member cannot be written
    holds_level: bool = False  # a temperature that is known to be no difference
    choices: tuple[str, ...] = ()  # the names of its values, from 1, as an equipment list's modes
    intake: Intake = Intake()
    may_be_celsius: bool = False  # a level in K less 273.15, which is a difference or a level on the wrong scale


def choice_number(choices: Sequence[str], name: str) -> float:
    """The value that a name stands for, whatever its case and spaces. The error's message follows the port's name."""
    keys = list(map(key_of, choices))
    if key_of(name) not in keys:
        raise PortError(f"cannot be {name!r:.80}; {advice(name[:80], choices, 'use one of ' + ', '.join(choices))}")
    return keys.index(key_of(name)) + 1.0


def listed_choices(choices: Sequence[str]) -> str:
    return ", ".join(f"{number} for {name}" for number, name in enumerate(choices, 1))


class PortTable:
    SAVED = ("values", "wiring", "driven", "written", "just_written", "replaced", "_before_override")

    def __init__(
        self, ports: Sequence[Port], names: Mapping[tuple[str, Direction, str], int], wires: Sequence[Wire]
    ) -> None:
        self.ports = ports
        self.values = np.array([port.initial for port in ports], float)
        self.cells = self.values.data.cast("B").cast("d") if ports else memoryview(b"").cast("d")
        self.wiring = Wiring(wires, self.values)
        self.driven = {slot for slot, port in enumerate(ports) if port.driven}
        self.written: set[int] = set()  # by a script or an operator
        self.just_written: set[int] = set()  # the same, since the failures last looked
        self.replaced: dict[int, float] = {}  # what each held before a write changed it, since this was last cleared
        self._before_override: dict[int, float] = {}
        self._readable: dict[str, dict[str, int]] = defaultdict(dict)
        self._writable: dict[str, dict[str, int]] = defaultdict(dict)
        for (prim, direction, name), slot in names.items():
            full_name = f"{direction}puts:{name}"
            for table in (self._readable, self._writable) if ports[slot].writable else (self._readable,):
                table[prim][full_name] = slot
                # A read tries outputs first, and a write inputs.
                if name not in table[prim] or (direction == "out") == (table is self._readable):
                    table[prim][name] = slot

    @cached_property
    def slots_on(self) -> Mapping[str, Sequence[int]]:
        """By prim."""
        slots: dict[str, list[int]] = {}
        for slot, port in enumerate(self.ports):
            slots.setdefault(port.info.prim, []).append(slot)
        return slots

    def readable(self, prim: str) -> Mapping[str, int]:
        return self._readable.get(prim, {})

    def to_read(self, prim: str, name: str) -> int:
        return self._find(self._readable, prim, name)

    def to_write(self, prim: str, name: str) -> int:
        if name in self.readable(prim) and name not in self._writable.get(prim, {}):
            why = self.ports[self.readable(prim)[name]].unexposed
            raise PortError(
                why or f"{prim}.{name} is an output or a parameter, so it cannot be written; write an input"
            )
        return self._find(self._writable, prim, name)

    def check(self, slot: int, value: float) -> None:
        port = self.ports[slot]
        if not math.isfinite(value):
            raise PortError(f"{port.info.name} cannot be {value}; give a finite number")
        if abs(value) > port.most:
            raise PortError(f"{port.info.name} cannot be {value:g}; keep it within ±{port.most:.2f} {port.info.unit}")
        if port.choices and value not in range(1, len(port.choices) + 1):
            raise PortError(f"{port.info.name} cannot be {value:g}; use {listed_choices(port.choices)}")
        if value and port.only_zero:
            raise PortError(f"{port.info.name} {port.only_zero}")

    def set(self, slot: int, value: float) -> None:
        """Persists on an unwired port, and lasts until the wires next propagate on a wired one."""
        self.check(slot, value)
        if slot in self._before_override:
            self._before_override[slot] = value
        else:
            self._write(slot, value)

    def override(self, slot: int, value: float) -> None:
        """Beats wires and scripts until it is released."""
        self.check(slot, value)
        self._before_override.setdefault(slot, self.cells[slot])
        self.wiring.hold(slot)
        self._write(slot, value)

    @property
    def overridden(self) -> Collection[int]:
        return self._before_override.keys()

    def is_overridden(self, slot: int) -> bool:
        return slot in self._before_override

    def release(self, slot: int) -> None:
        if slot in self._before_override:
            self.cells[slot] = self._before_override.pop(slot)
            self.wiring.release(slot)

    def _write(self, slot: int, value: float) -> None:
        self.driven.add(slot)
        self.written.add(slot)
        self.just_written.add(slot)
        if value != self.cells[slot]:
            self.replaced.setdefault(slot, self.cells[slot])
        self.cells[slot] = value
        self.wiring.forward(slot)

    @staticmethod
    def _find(table: Mapping[str, Mapping[str, int]], prim: str, name: str) -> int:
        known = table.get(prim, {})
        if name not in known:
            raise PortError(f"{prim} has no port {name}; {advice(name, known, 'check the name')}")
        return known[name]
