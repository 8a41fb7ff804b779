"""Finds each of an author's own attributes that is named like a value of the model on its prim."""

from collections.abc import Iterator, Sequence

from luncosim_core.diagnostics import Diagnostic, error, nearest
from luncosim_runtime.kinds.parameters import usd_spellings
from luncosim_runtime.preflight.interfaces import Interface
from luncosim_runtime.scene.mission import Mission, PortAddress

_NEARLY = 0.85


def mistaken_notes(mission: Mission, interfaces: Sequence[Interface]) -> Iterator[Diagnostic]:
    models = {interface.program.path: interface for interface in interfaces}
    authored = {port.address for port in mission.ports}
    for note in mission.notes:
        if model := models.get(note.prim):
            inputs = (name for name, variable in model.variables.items() if variable.role == "input")
            names = {name.lower(): name for name in usd_spellings([*inputs, *model.settable, *model.defaulted])}
            namespace, _, leaf = note.name.lower().rpartition(":")
            meant = names.get(nearest(leaf, names, 1.0 if namespace else _NEARLY))
            # `datasheet:capacity` beside `inputs:capacity` is plainly a note.
            if meant and (not namespace or PortAddress(note.prim, "in", meant) not in authored):
                message = f"{note.prim}.{note.name} does not reach {model.name}; did you mean inputs:{meant}?"
                yield error("unknown-attribute", message, note.origin.locate())
