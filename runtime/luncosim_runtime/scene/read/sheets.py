"""Applies sheets of parameter values, as opinions that only `--set`, a stronger layer and a chosen variant beat."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from pxr import Sdf, Usd, UsdGeom, UsdPhysics

from luncosim_core.diagnostics import Diagnostic, InputError, error
from luncosim_core.units import UnitError, conversion, parse_unit
from luncosim_runtime.scene.assets import AssetError
from luncosim_runtime.scene.mission import SheetValue
from luncosim_runtime.scene.origin import Origin
from luncosim_runtime.scene.read.edits import set_values
from luncosim_runtime.scene.read.layers import Layers
from luncosim_runtime.scene.read.prims import Reading
from luncosim_runtime.tables import Column, Table, read_table
from luncosim_runtime.tables.habits import counters, switched_off
from luncosim_runtime.tables.notes import Notes, attribute_notes, is_remark, refuse_unread, unread

_SOURCE, _SHEET = "lunco:parameters:source", "lunco:parameters:sheet"
_NOTES = "lunco:parameters:notes"
_PRIMS, _NAMES = (
    ("prim", "path", "prim path", "component", "part", "element", "equipment"),
    ("attribute", "port", "parameter", "name"),
)
_IN_SI = ("inputs:", "lunco:param:")  # until preflight knows a model's own unit
# The unit of each other attribute that takes one, with its powers of the stage's length and mass.
_UNITS = {
    "physics:mass": ("kg", 0, 1),
    "physics:density": ("kg/m3", -3, 1),
    "physics:gravityMagnitude": ("m/s2", 1, 0),
    **dict.fromkeys(("radius", "height", "size"), ("m", 1, 0)),
    **dict.fromkeys(("lunco:physics:tick", "lunco:program:communicationPeriod"), ("s", 0, 0)),
}


def apply_sheets(layers: Layers, variants: Mapping[str, str]) -> tuple[SheetValue, ...]:
    """Raises InputError with every row that cannot be set."""
    found, problems = dict[str, SheetValue](), list[Diagnostic]()
    for usd in [it for it in layers.stage.Traverse(Usd.TraverseInstanceProxies()) if it.HasAttribute(_SOURCE)]:
        if (asset := usd.GetAttribute(_SOURCE).Get()) is None:
            continue
        named_at = layers.origin(_winner(usd.GetAttribute(_SOURCE)))
        try:
            file = layers.assets.resolve(getattr(asset, "authoredPath", str(asset)), Path(named_at.file))
        except AssetError as problem:
            message = f"{usd.GetPath()}.{_SOURCE} cannot be read: {problem}"
            raise InputError(error("missing-asset", message, named_at.locate())) from None
        sheet = str(usd.GetAttribute(_SHEET).Get() or "") if usd.HasAttribute(_SHEET) else ""
        table = read_table(file, sheet, expect=(*_PRIMS, *_NAMES, "value", "unit"))
        columns = _columns(table)
        notes = attribute_notes(_NOTES, usd.GetAttribute(_NOTES).Get() if usd.HasAttribute(_NOTES) else "")
        switches, left_out = switched_off(table, columns, notes)
        ends = (table.find("min", "minimum"), table.find("max", "maximum"))
        used = (*columns, *switches, *ends, *counters(table))
        refuse_unread(table, used, notes, lambda _: "work it into the Value and the Unit")
        prims = _prims_by_name(layers.stage)
        if not columns[0]:
            _refuse_other_prims(table, used, notes, prims.keys() - {usd.GetName()})
        for row in (it for it in range(len(table)) if it not in left_out):
            try:
                value, text = _read_row(table, row, columns, usd, named_at.weakness, prims)
                _refuse_out_of_range(table, row, columns, [None if it and notes.has(it) else it for it in ends])
                if earlier := found.get(value.target):
                    at = f"{Path(earlier.origin.file).name}:{earlier.origin.line}"
                    raise table.refusal(f"{value.target} is set at {at} too; keep one", row)
                found[value.target] = value
                if not _is_overridden(layers, value.target, named_at.weakness, variants):
                    _author(layers, table, row, value, text)
            except InputError as problem:
                problems += problem.diagnostics
    if problems:
        raise InputError(*problems)
    return tuple(found.values())


def ask_sheets(reading: Reading) -> None:
    for prim in reading.prims:
        if _SOURCE in prim.authored:
            prim.ask(_SOURCE)
            prim.ask(_SHEET)
            prim.ask(_NOTES)


def unread_rows(reading: Reading, values: tuple[SheetValue, ...]) -> Iterator[Diagnostic]:
    for value in values:
        path, _, name = value.target.partition(".")
        if name not in (asked := reading.by_path[path].asked):
            fix = reading.advise(name, asked, "remove the row")
            yield error("bad-value", f"the simulation does not read {value.target}; {fix}", value.origin.locate())


def _columns(table: Table) -> tuple[Column | None, Column, Column, Column | None]:
    name = next(filter(None, map(table.find, _NAMES)), None) or table.require(_NAMES[0])
    value = table.require("value")
    if not len(table):
        raise table.refusal("the sheet has no rows, so it sets nothing; add some")
    prim = table.find(*_PRIMS[:2]) or next(filter(None, map(table.find, _PRIMS)), None)
    return prim, name, value, table.find("unit", "units")


def _prims_by_name(stage: Any) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for it in stage.Traverse(Usd.TraverseInstanceProxies()):
        found.setdefault(it.GetName(), []).append(str(it.GetPath()))
    return found


def _refuse_out_of_range(
    table: Table, row: int, columns: Sequence[Column | None], ends: Sequence[Column | None]
) -> None:
    """`ends` are the columns Min and Max."""
    _, _, values, units = columns
    for sign, end in zip((-1, 1), ends, strict=True):
        if values and end and table.text(row, end) not in ("", "-"):
            value, unit = table.quantity(row, values, table.text(row, units) if units else "")
            limit, own = table.quantity(row, end)
            limit = table.amount(row, end, unit) if own and own != unit else limit
            if sign * (value - limit) > 1e-9 * abs(limit):
                what = f"{table.text(row, values)} is past this row's {end.name} of {table.text(row, end)}"
                raise table.refusal(f"{what}; correct one", row, values)


def _refuse_other_prims(table: Table, used: Collection[Column | None], notes: Notes, names: Collection[str]) -> None:
    """Where every row goes to the prim that names the sheet."""
    for column in (it for it in table.columns if not (it in used or notes.has(it) or is_remark(it.heading))):
        if cell := next((it for it in table.distinct(column) if it.rpartition("/")[2] in names), ""):
            raise unread(table, column, cell, notes, "head it Prim if it says what each row is for")


def _read_row(
    table: Table,
    row: int,
    columns: tuple[Column | None, Column, Column, Column | None],
    owner: Any,
    weakness: int,
    prims: Mapping[str, list[str]],
) -> tuple[SheetValue, str]:
    """With the text that `--set` would be given."""
    path, name, text, unit = (table.text(row, it) if it else "" for it in columns)
    if not path and "/" in name:
        path, _, name = name.partition(".")
    if not (name and text and (path or not columns[0])):
        raise table.refusal("this row sets nothing; give it a prim, an attribute and a value, or remove it", row)
    named = [it for it in prims.get(path, ()) if f"{it}/".startswith(f"{owner.GetPath()}/")]
    path = path if path.startswith("/") else f"{owner.GetPath()}/{path}".rstrip("/")
    path = named[0] if len(named) == 1 else path
    stage = owner.GetStage()
    usd = stage.GetPrimAtPath(path) if all(map(Sdf.Path.IsValidIdentifier, path[1:].split("/"))) else None
    name = _attribute(usd, name.replace(".", ":"))
    if name.startswith("outputs:"):
        raise table.refusal(f"{path}.{name} is computed, so a value would have no effect; set an input", row)
    origin, unit = Origin(str(table.file), f"{path}.{name}", weakness, table.at(row).line), unit.strip("-–")
    attribute = usd.GetAttribute(name) if usd and Sdf.Path.IsValidNamespacedIdentifier(name) else None
    is_plain = not attribute or isinstance(attribute.GetTypeName().defaultValue, int | float)
    if not is_plain or text[0].isalpha():
        if unit:
            raise table.refusal(f"{text!r:.60} cannot have the unit {unit}; write one number, or no unit", row)
        return SheetValue(origin, math.nan, ""), text
    number, own = table.quantity(row, columns[2], unit)
    if columns[2].unit and own != columns[2].unit:
        message = f"the row is in {own}, under the heading {columns[2].heading}; take the unit out of the heading"
        raise table.refusal(f"{message}, or give the value in {columns[2].unit}", row, columns[2], "unit-mismatch")
    if unit and own != unit:
        raise table.refusal(f"the value is in {own} and the unit is {unit}; keep one", row, columns[2])
    try:
        return SheetValue(origin, number, own), repr(_as_authored(stage, attribute, name, number, own))
    except UnitError as problem:
        raise table.refusal(f"{path}.{name}: {problem}", row, columns[3], "unit-mismatch") from None


def _attribute(usd: Any, name: str) -> str:
    """A bare name is an input or a parameter, unless the prim has it in another form."""
    if not usd or not Sdf.Path.IsValidNamespacedIdentifier(name) or name.startswith((*_IN_SI, "outputs:")):
        return name
    forms = (f"inputs:{name}", name, f"lunco:param:{name}", f"physics:{name}")
    usual = name if name.startswith(("lunco:", "phys")) else forms[0]
    return next((it for it in forms if usd.HasAttribute(it)), usual)


def _as_authored(stage: Any, attribute: Any, name: str, number: float, unit: str) -> float:
    stated = str(attribute.GetCustomData().get("unit", "")) if attribute else ""
    wanted, length, mass = _UNITS.get(name, (stated, 0, 0))
    if not unit:
        if wanted not in ("", "1"):
            raise UnitError(f"the row has no unit; give one, such as {wanted}")
        return number
    try:
        source = parse_unit(unit)
        factor, offset = conversion(source, parse_unit(wanted)) if wanted else (source.scale, source.offset)
    except UnitError as problem:
        raise UnitError(f"{problem}; correct the unit") from None
    if not (wanted or name.startswith(_IN_SI) or (not source.dimension and not source.rotation)):
        raise UnitError(f"this attribute is not converted from {unit}; give the value as USD has it, with no unit")
    size = UsdGeom.GetStageMetersPerUnit(stage) ** length * UsdPhysics.GetStageKilogramsPerUnit(stage) ** mass
    return float((number * factor + offset) / size)


def _winner(attribute: Any) -> Any:
    return next((it for it in attribute.GetPropertyStack() if it.HasInfo("default")), None) if attribute else None


def _is_overridden(layers: Layers, target: str, weakness: int, variants: Mapping[str, str]) -> bool:
    spec = _winner(layers.stage.GetAttributeAtPath(target)) if Sdf.Path.IsValidPathString(target) else None
    if not spec:
        return False
    chosen = (f"{{{key.partition(':')[2]}={choice}}}" for key, choice in variants.items())
    return layers.origin(spec).weakness < weakness or any(it in str(spec.path) for it in chosen)


def _author(layers: Layers, table: Table, row: int, value: SheetValue, text: str) -> None:
    layers.sheet_rows[value.target] = value.origin
    try:
        set_values(layers.stage, {value.target: text}, layers.sheets)
    except InputError as problem:
        raise table.refusal(f"{value.target}: {problem.diagnostics[0].message}", row, code="bad-value") from None
