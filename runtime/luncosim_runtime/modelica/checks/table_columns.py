"""The columns of the standard library's tables have the units of the signals that they are read by and give."""

from collections.abc import Iterator, Sequence

from luncosim_core.units import defined
from luncosim_runtime.modelica.checks.resolver import Resolver
from luncosim_runtime.modelica.language import syntax as s
from luncosim_runtime.modelica.language.context import Context, Scope
from luncosim_runtime.modelica.language.instances import Component, Instance
from luncosim_runtime.modelica.language.tensors import Item
from luncosim_runtime.modelica.language.variables import default_of, settled
from luncosim_runtime.modelica.units import terms as t

_TIMED, _CURVES = {"CombiTimeTable", "TimeTable"}, {"CombiTable1D", "CombiTable1Ds", "CombiTable1Dv"}
_TIME_NOTE = "`timeScale` gives the seconds in one unit of the first column"
_SURFACES = {"CombiTable2D", "CombiTable2Ds", "CombiTable2Dv"}


def column_statements(block: Instance, resolver: Resolver, context: Context) -> Iterator[t.Statement]:
    def values(name: str) -> Sequence[Item]:
        member = block.member(name)
        value = settled(default_of(member, context), context) if isinstance(member, Component) else None
        return value.items if value else ()

    def signal(name: str) -> t.Term:
        return resolver.member(block.member(name))

    kinds = {it.definition.name for it in block.layers if it.definition.at.source.is_standard}
    if kinds.isdisjoint(_TIMED | _CURVES | _SURFACES):
        return
    is_filed = any(values("tableOnFile"))
    given = block.member("fileName" if is_filed else "table")
    if not (isinstance(given, Component) and given.binding):
        return
    if is_filed:
        units = [it for name in values("fileName") for it in context.headings.get(name, ())]
        rows: list[list[t.Term]] = [
            [t.Variable(f"column {at + 1}", it, "model") if it else t.UNKNOWN for at, it in enumerate(units)]
        ]
    else:
        rows = _rows(given, resolver, context)
    pairs: list[tuple[t.Term, t.Term]] = []
    if kinds & _SURFACES:
        pairs += ((signal("u2"), it) for row in rows[:1] for it in row[1:])
        pairs += ((signal("y" if at else "u1"), it) for row in rows[1:] for at, it in enumerate(row))
    else:
        scale = next(iter(values("timeScale")), 1)
        clock = t.Variable("", "s" if scale == 1 else defined("timeScale", scale, "s", 0), "function")
        outputs = y.options if isinstance(y := signal("y"), t.Choice) else [y]
        columns = map(int, values("columns") or [2])
        ends = [(1, clock if kinds & _TIMED else signal("u")), *zip(columns, outputs, strict=False)]
        pairs += ((end, row[column - 1]) for column, end in ends for row in rows if column <= len(row))
    for end, cell in pairs:
        if t.number_of(cell) is None:
            note = _TIME_NOTE if isinstance(end, t.Variable) and end.home == "function" else ""
            yield t.Statement(end, cell, given.binding.at, note=note)


def _rows(table: Component, resolver: Resolver, context: Context) -> list[list[t.Term]]:
    """Of the matrix that it is bound to, through any parameters that pass it on."""
    if not (binding := table.binding):
        return []
    match binding.modification.binding:
        case s.Matrix(_, rows):
            scope = Scope(context, binding.layer)
            return [[resolver.term(it, scope) for it in row] for row in rows]
        case s.Name(_, [s.Part(name, [])]) if isinstance(other := binding.layer.find(name), Component):
            return _rows(other, resolver, context)
    return []
