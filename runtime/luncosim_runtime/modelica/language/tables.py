"""The external functions behind the standard library's tables."""

from collections.abc import Sequence
from math import inf

import numpy as np
from msgspec import Struct

from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.modelica.language import scalars, switches
from luncosim_runtime.modelica.language.builtins import Site
from luncosim_runtime.modelica.language.scalars import Scalar, plain, symbolic
from luncosim_runtime.modelica.language.tensors import Item, Tensor, UnsupportedError
from luncosim_runtime.modelica.language.variables import settled_item
from luncosim_runtime.modelica.translate.refusals import invalid
from luncosim_runtime.modelica.translate.table_files import TableFileError, heading_units, read_table
from luncosim_runtime.modelica.translate.tables import Table, Table2D

PREFIX = "ModelicaStandardTables_"
_LAST_TWO_POINTS = 2


class _Handle(Struct, frozen=True, eq=False):
    data: Values
    table: Table | Table2D
    columns: Sequence[int]
    start: Scalar  # with `shift`, of a time table
    shift: Scalar


def call(site: Site, inputs: dict[str, Tensor]) -> Sequence[Item]:
    kind, _, action = site.name.removeprefix(PREFIX).partition("_")
    if action.startswith("init"):
        return [_opened(site, inputs, kind)]
    handle: _Handle = next(iter(inputs.values())).item
    if action == "getValue":
        first, second = (settled_item(it.item, site.scope.context) for it in list(inputs.values())[1:3])
        return [_value(site, handle, first, second, is_timed="Time" in kind)]
    if action == "nextTimeEvent":  # a table's rows raise their own events
        return [inf]
    if action.startswith(("minimum", "maximum")):
        end, data = -action.startswith("max"), handle.data
        return [[float(data[1:, 0][end]), float(data[0, 1:][end])] if "2D" in kind else float(data[end, 0])]
    if action == "read":
        return [1]
    raise UnsupportedError("this use of a table is not supported", "read the table through its block")


def _opened(site: Site, inputs: dict[str, Tensor], kind: str) -> _Handle:
    start, shift = (inputs.pop(name).item if name in inputs else 0 for name in ("startTime", "shiftTime"))
    site.need(inputs.keys() >= {"table", "tableName", "fileName", "smoothness"}, "the standard library's inputs")
    written = inputs.pop("table")
    given, at = dict(zip(inputs, site.constants(*inputs.values()), strict=True)), site.owner
    if given["fileName"] == "NoName":
        data = np.asarray(site.constants(written)[0], dtype=float)
    else:
        content = site.scope.context.read_data(given["fileName"], at)
        try:
            layout = given.get("delimiter", ","), int(given.get("nHeaderLines", 0))
            data = read_table(content, given["fileName"], given["tableName"], *layout)
            units = heading_units(content, given["fileName"], *layout, is_timed="Time" in kind)
            site.scope.context.headings[given["fileName"]] = units
        except TableFileError as problem:
            what, _, remedy = str(problem).rpartition("; ")
            raise invalid(what, remedy, at.location) from None
    settings = int(given["smoothness"]), int(given.get("extrapolation", _LAST_TWO_POINTS))
    table = (Table2D if "2D" in kind else Table)(data, *settings, at.location)
    return _Handle(data, table, [int(it) for it in given.get("columns", ())], start, shift)


def _value(site: Site, handle: _Handle, first: Scalar, x: Scalar, is_timed: bool) -> Scalar:
    scope, name = site.scope, switches.named(site.owner)
    flat, guard = scope.context.flat, scope.guard
    if isinstance(handle.table, Table2D):
        return plain(handle.table.value(flat, symbolic(first), symbolic(x), name, scope.events, symbolic(guard)))
    column = handle.columns[int(first) - 1]
    started = switches.relation(">=", x, handle.start, scope, site.at) if is_timed else 1
    x, guard = symbolic(scalars.subtract(x, handle.shift)), symbolic(scalars.both(guard, started))
    return scalars.choose(started, plain(handle.table.value(flat, column, x, name, scope.events, guard)), 0)
