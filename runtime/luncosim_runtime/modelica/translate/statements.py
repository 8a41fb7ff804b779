"""What rumoca's flat model states, in one form: equations, bindings, assignments and relations."""

from collections.abc import Iterator

from msgspec import Struct

from luncosim_runtime.modelica.translate.dae import Json, tagged

_SECTIONS = ("when_chains", "algorithms", "initial_algorithms", "assert_equations", "initial_assert_equations")


class Statement(Struct, frozen=True):
    """`left = right`, or with no `left` a condition."""

    left: Json
    right: Json
    span: Json
    is_connection: bool = False


def reference(name: str) -> Json:
    return {"VarRef": {"name": {"name": name}}}


def name_of(expression: Json) -> str:
    """The variable that it is, or is an element of. Empty for anything else."""
    kind, fields = tagged(expression)
    return str(fields["name"]["name"]) if kind == "VarRef" else name_of(fields["base"]) if kind == "Index" else ""


def number_of(expression: Json) -> float | None:
    """The value of a number, or of a fraction of numbers."""
    kind, fields = tagged(expression)
    if kind == "Literal":
        type_name, value = tagged(fields["value"])
        return float(value) if type_name in ("Real", "Integer") and value is not None else None
    if kind == "Unary" and fields["op"] == "Minus" and (value := number_of(fields["rhs"])) is not None:
        return -value
    if kind == "Binary" and fields["op"] == "Div":
        above, below = number_of(fields["lhs"]), number_of(fields["rhs"])
        return above / below if above is not None and below else None
    return None


def span_of(expression: Json) -> Json:
    return (tagged(expression)[1] or {}).get("span")


def variable_of(flat: Json, name: str) -> Json:
    """Empty for `time` and for a loop's index."""
    variables = flat["variables"]
    return variables.get(name) or (name.endswith("]") and variables.get(name.rpartition("[")[0])) or {}


def statements(flat: Json) -> Iterator[Statement]:
    for name, variable in flat["variables"].items():
        for attribute in ("binding", "start", "min", "max"):
            # A start value that is not written is filled in, from the binding if there is one.
            if (value := variable[attribute]) and (attribute == "binding" or value != variable["binding"]):
                left = reference(name) if attribute == "binding" else {"Attribute": {"of": reference(name)}}
                yield Statement(left, value, span_of(value) or variable["source_span"])
    for equation in (*flat["equations"], *flat["initial_equations"]):
        is_connection = tagged(equation["origin"])[0] == "Connection"
        yield from _residual(equation["residual"], equation["span"], is_connection)
    for section in _SECTIONS:
        yield from _nested(flat[section])


def _residual(residual: Json, span: Json, is_connection: bool = False) -> Iterator[Statement]:
    kind, fields = tagged(residual)
    if kind == "If":  # an if-equation
        for condition, branch in fields["branches"]:
            yield Statement(None, condition, span_of(condition) or span)
            yield from _residual(branch, span_of(branch) or span)
        yield from _residual(fields["else_branch"], span_of(fields["else_branch"]) or span)
    elif kind == "Binary" and fields["op"] == "Sub" and "If" in fields["lhs"] and number_of(fields["rhs"]) == 0:
        yield from _residual(fields["lhs"], span)
    elif kind == "Binary" and fields["op"] == "Sub":
        yield Statement(fields["lhs"], fields["rhs"], span, is_connection)
    else:
        yield Statement(None, residual, span)


def _nested(part: Json) -> Iterator[Statement]:
    if isinstance(part, list):
        for item in part:
            yield from _nested(item)
    elif isinstance(part, dict):
        for kind, fields in part.items():
            if kind in ("Assign", "Reinit"):
                yield Statement(reference(fields.get("target") or fields["state"]), fields["value"], fields["span"])
            elif kind == "Assignment":
                name = ".".join(piece["ident"] for piece in fields["comp"]["parts"])
                yield Statement(reference(name), fields["value"], fields["span"])
            elif kind == "Binary":
                yield Statement(None, part, fields["span"])
            else:
                yield from _nested(fields)
