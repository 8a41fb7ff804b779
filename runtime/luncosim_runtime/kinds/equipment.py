"""An equipment list: its mode is an input, and the power of each item and of all is an output."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from luncosim_core.diagnostics import Diagnostic, FaultError, InputError, error
from luncosim_runtime.cosim.clock import NEVER
from luncosim_runtime.cosim.ports import PortError, choice_number, listed_choices
from luncosim_runtime.cosim.strider import Stride, Strider
from luncosim_runtime.kinds.kind import Definition, Host, Instance, Kind, Loader, Request, build_each, load_each
from luncosim_runtime.kinds.series import port_names
from luncosim_runtime.kinds.stepped import Stepped
from luncosim_runtime.modelica.model import Variable
from luncosim_runtime.modelica.program import Motion
from luncosim_runtime.scene.program_forms import SHEET, TABLE_KIND
from luncosim_runtime.scene.recent import Recent, stamp
from luncosim_runtime.tables import SUFFIXES, read_table
from luncosim_runtime.tables.equipment import NAMES, equipment_of
from luncosim_runtime.tables.notes import attribute_notes

_MODE, _NOTES = "lunco:equipment:mode", "lunco:equipment:notes"


class _List(Struct, frozen=True):
    mode: Variable
    outputs: Mapping[str, Variable]
    values: Mapping[float, list[float]]  # of the outputs, by the mode's number
    notes: tuple[Diagnostic, ...]


_READ = Recent[_List](16)


def _read(file: Path, sheet: str, notes: str) -> _List:
    table = read_table(file, sheet, expect=(*NAMES, "quantity", "qty", "mass"))
    found = equipment_of(table, attribute_notes(_NOTES, notes))
    at, masses = table.at(), [] if found.mass is None else [found.mass]
    hidden = found.peaks * (found.peaks > found.powers * (1 + 1e-9))
    most = float((found.peaks.sum(axis=0) * hidden.any(axis=0)).max())
    outputs = [
        Variable("power", "output", "W", None, at, peak=most),
        *(Variable("mass", "output", "kg", None, at) for _ in masses),
    ]
    names = port_names(table, ((f"{table.text(row, found.names)} power", row, found.names) for row in found.rows))
    for name, row, peak in zip(names, found.rows, hidden.max(axis=1).tolist(), strict=True):
        outputs.append(Variable(name, "output", "W", None, table.at(row), peak=peak))
    outputs += [Variable("peak", "output", "W", None, at)] * bool(most)
    values = {
        float(number): [math.fsum(powers), *masses, *powers, *[math.fsum(peaks)] * bool(most)]
        for number, (powers, peaks) in enumerate(zip(found.powers.T.tolist(), found.peaks.T.tolist(), strict=True), 1)
    }
    mode = Variable("mode", "input", "", None, at, choices=tuple(found.modes))
    return _List(mode, {it.name: it for it in outputs}, values, found.notes)


def _define(request: Request, loader: Loader) -> Definition[_List]:
    program = request.program
    sheet, notes, first = (str(dict(program.settings)[name]) for name in (SHEET, _NOTES, _MODE))
    found = _READ.get((stamp(program.file), sheet, notes), partial(_read, program.file, sheet, notes))
    loader.report(request, found.notes)
    modes = found.mode.choices
    is_given = any(it.address.name == "mode" and (it.sources or it.value is not None) for it in request.ports)
    try:
        if first and is_given:
            raise PortError("would have no effect, as inputs:mode has a value or a wire; keep one")
        if not (first or is_given or len(modes) == 1):
            raise PortError(f"is missing; name the mode to start in, one of {', '.join(modes)}")
        mode = replace(found.mode, default=choice_number(modes, first) if first else 1.0)
    except PortError as problem:
        raise InputError(error("bad-value", f"{program.path}.{_MODE} {problem}", program.origin.locate())) from None
    motions: dict[str, Motion] = dict.fromkeys(found.outputs, "stepwise")
    return Definition(program.file.name, {"mode": mode, **found.outputs}, (program.file,), found, motions=motions)


class _Lookup:
    SAVED = ()

    def __init__(self, instance: Instance[_List]) -> None:
        self._list, self._path = instance.definition.code, instance.program.path

    def start(self, inputs: Sequence[float]) -> Sequence[float]:
        if inputs[0] not in self._list.values:
            message = f"there is no mode {inputs[0]:g}; use {listed_choices(self._list.mode.choices)}"
            raise FaultError("bad-mode", self._path, message, self._list.mode.location)
        return self._list.values[inputs[0]].copy()

    def step(self, _time: float, _dt: float, inputs: Sequence[float]) -> Sequence[float]:
        return self.start(inputs)

    def close(self) -> None:
        pass


class _Equipment(Stepped, Strider):
    """It strides for as long as its mode stays."""

    def __init__(self, instance: Instance[_List], host: Host) -> None:
        super().__init__(_Lookup(instance), instance, host)
        self.inputs, self._values = [instance.slots["mode"]], instance.definition.code.values

    def strider(self) -> Strider | None:
        return self if self.period == 1 else None

    def reach(self, tick: int) -> int:
        return NEVER if self._is_steady() else tick

    def arrive(self, stride: Stride) -> bool:
        return self._is_steady()

    def _is_steady(self) -> bool:
        return self._values.get(self._cells[self.inputs[0]]) == self._outputs


EQUIPMENT = Kind(
    name="equipment",
    suffixes=SUFFIXES,
    chosen_by=(TABLE_KIND, "equipment"),
    settings={SHEET: "", _MODE: "", _NOTES: ""},
    load=load_each(_define),
    build=build_each(_Equipment),
)
