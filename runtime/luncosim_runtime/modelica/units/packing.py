"""The equations that a model's variables with no unit are in, as the cache holds them."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence

from msgspec import Struct, msgpack
from msgspec.structs import replace

from luncosim_core.diagnostics import Location
from luncosim_runtime.modelica.units import terms as t


class _Row(Struct, frozen=True, array_like=True, omit_defaults=True):
    form: str
    name: str = ""
    parts: tuple[int, ...] = ()  # earlier rows
    numbers: tuple[float, ...] = ()
    variable: t.Variable | None = None


class Equation(Struct, frozen=True, eq=False):
    left: t.Term
    right: t.Term
    text: str
    at: Location
    kind: t.Kind = "equation"

    @property
    def is_initial(self) -> bool:
        return self.kind == "start"


class Packed(Struct, frozen=True):
    units: frozenset[str] = frozenset()  # all that its variables declare
    content: bytes = b""
    rescaled: dict[str, tuple[float, ...]] = {}  # by variable, the conversion numbers that no unit asks for
    rises: frozenset[str] = frozenset()  # the variables that are only used as a temperature difference would be


_Content = tuple[list[_Row], list[tuple[int, int, str, Location, t.Kind]]]


def pack(stated: Iterable[t.Statement], differences: Collection[str]) -> Packed:
    rows: list[_Row] = []
    places: dict[t.Term, int] = {}

    def place(root: t.Term) -> int:
        pending = [root]
        while pending:
            if lacking := [it for it in t.parts(pending[-1]) if it not in places]:
                pending += lacking
            elif (term := pending.pop()) not in places:
                places[term] = len(rows)
                rows.append(_row(term, tuple(places[it] for it in t.parts(term)), differences))
        return places[root]

    kept = [
        (place(it.left), place(it.right), it.at.text, it.at.location, "start" if it.is_initial else it.kind)
        for it in stated
        if not it.is_ruled_out and any(map(t.is_unitless, t.within(it.left, it.right)))
    ]
    units = frozenset(it.variable.unit for it in rows if it.variable)
    return Packed(units, msgpack.encode((rows, kept))) if kept else Packed()


def _row(term: t.Term, parts: tuple[int, ...], differences: Collection[str]) -> _Row:
    match term:
        case t.Variable():
            return _Row("variable", variable=replace(term, is_level=False) if term.name in differences else term)
        case t.Number(value):
            return _Row("number", numbers=(value,))
        case t.Sum(summands):
            return _Row("sum", "", parts, tuple(float(negated) for _, negated in summands))
        case t.Choice(options):
            return _Row("choice", "", parts, (len(options),))
        case t.Call(function, arguments):
            return _Row("call", function, parts, (2 * len(arguments),))
        case t.Operation(name):
            return _Row("time" if term is t.TIME else "operation", name, parts)
    return _Row("operation")


def unpack(
    packed: Packed, values: Mapping[str, float], differences: Collection[str], locate: Callable[[Location], Location]
) -> Iterator[Equation]:
    """For one instance, given the parameters that its scene sets and the differences that its wires make."""
    rows, kept = msgpack.decode(packed.content, type=_Content)
    terms: list[t.Term] = []
    for row in rows:
        if it := row.variable:
            value = values.get(it.name, it.value) if it.is_constant else None
            terms.append(replace(it, value=value, is_level=False if it.name in differences else it.is_level))
        else:
            terms.append(_term(row, [terms[at] for at in row.parts]))
    return (Equation(terms[left], terms[right], text, locate(at), kind) for left, right, text, at, kind in kept)


def _term(row: _Row, parts: Sequence[t.Term]) -> t.Term:
    match row.form, row.numbers:
        case "number", [value]:
            return t.Number(value)
        case "sum", signs:
            return t.Sum([it for part, sign in zip(parts, signs, strict=True) for it in t.signed(part, bool(sign))])
        case "choice", [count]:
            return t.Choice(parts[: int(count)], parts[int(count) :])
        case "call", [count]:
            pairs = parts[: int(count)]
            return t.Call(row.name, list(zip(pairs[::2], pairs[1::2], strict=True)), parts[int(count) :])
    return t.TIME if row.form == "time" else t.without_unit_gain(t.Operation(row.name, parts))
