"""rumoca's DAE JSON, with its packed streams unpacked and its spans turned into locations."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, islice, product
from math import prod
from pathlib import Path
from typing import Any

from msgspec import Struct

from luncosim_core.diagnostics import InputError, Location, error
from luncosim_runtime.modelica.compiler import OR_OPENMODELICA
from luncosim_runtime.modelica.sources import code_of, is_standard

SCHEMA_VERSION = 43
MAX_SCALARS = 20_000
# A model-level div, mod or rem stands for itself and for six generated nodes that the JSON leaves out.
_OMITTED_QUOTIENT_NODES = 6

Json = Any


def unsupported(what: str, remedy: str, at: Location) -> InputError:
    """Sound Modelica that this translation cannot run."""
    return InputError(error("modelica-unsupported", f"{what}; {remedy}{OR_OPENMODELICA}", at))


def invalid(what: str, remedy: str, at: Location) -> InputError:
    """A mistake that no other compiler would accept either."""
    return InputError(error("modelica", f"{what}; {remedy}", at))


def tagged(value: Json) -> tuple[str, Json]:
    """A Rust enum as serde writes it: a bare name, or one key and its content."""
    return (value, None) if isinstance(value, str) else next(iter(value.items()))


class Node(Struct, frozen=True):
    kind: str
    fields: Json
    operands: tuple[int, ...]
    subscripts: tuple[Json, ...]
    provenance: Json


class Dae:
    def __init__(self, document: Json, flat: Json) -> None:
        if document["schema_version"] != SCHEMA_VERSION:
            raise ValueError(f"rumoca wrote DAE schema {document['schema_version']}, not {SCHEMA_VERSION}")
        self.storage = document["storage"]
        self.flat = flat
        self.tables = {entry["id"]: entry for entry in document.get("external_tables", ())}
        self.files = {key: (Path(name).stem, text.encode()) for key, name, text in document["source_map"]["files"]}
        self._line_starts: dict[int, list[int]] = {}
        self.nodes = list(self._unpack(self.storage["expressions"]))

    @staticmethod
    def _unpack(arena: Json) -> Iterator[Node]:
        operands, subscripts = iter(arena["operands"]), (entry["kind"] for entry in arena["subscripts"])
        for entry, provenance in zip(arena["nodes"], arena["provenance"], strict=True):
            kind, fields = tagged(entry)
            counts = fields if isinstance(fields, dict) else {}
            own_operands = tuple(islice(operands, counts.get("operand_count", 0)))
            own_subscripts = tuple(islice(subscripts, counts.get("subscript_count", 0)))
            if kind == "runtime_quotient_owner":
                node = Node("builtin", fields, (fields["lhs"], fields["rhs"]), (), provenance)
                yield from [node] * (1 + _OMITTED_QUOTIENT_NODES * ("model" in fields["kind"]))
            else:
                yield Node(kind, fields, own_operands, own_subscripts, provenance)

    def locate(self, provenance: Json) -> Location:
        source, start = provenance["span"]["source"], provenance["span"]["start"]
        name, text = self.files.get(source, ("", b""))
        if not name.isdigit():
            return Location("0", 1)
        if source not in self._line_starts:
            self._line_starts[source] = [0, *(found.end() for found in re.finditer(b"\n", text))]
        return Location(name, bisect_right(self._line_starts[source], start))

    def is_standard(self, provenance: Json) -> bool:
        """Whether it is written in the standard library."""
        text = self.files.get(provenance["span"]["source"], ("", b""))[1]
        return is_standard(text[:200].decode(errors="replace"))

    def spelling(self, provenance: Json) -> str:
        """The source text of an expression, on one short line."""
        span = provenance["span"]
        text = self.files.get(span["source"], ("", b""))[1][span["start"] : span["end"]]
        # rumoca's span leaves out the brackets around a first or a last operand.
        written = text.decode(errors="replace")
        depths = [0, *accumulate(1 if it == "(" else -1 for it in re.findall(r"[()]", code_of(written)))]
        line = "(" * -min(depths) + " ".join(written.split()) + ")" * (depths[-1] - min(depths))
        return line if len(line) <= 60 else f"{line[:57]}..."

    def when_keyword(self, provenance: Json) -> tuple[int, str]:
        """The `when` or `elsewhen` last before a condition, with the count of such keywords up to there."""
        span = provenance["span"]
        before = self.files.get(span["source"], ("", b""))[1][: span["start"]].decode(errors="replace")
        keywords = re.findall(r"\b(?:else)?when\b", code_of(before))
        return len(keywords), keywords[-1] if keywords else ""

    def shape(self, value_type: int) -> tuple[int, ...]:
        return tuple(self.storage["value_types"][value_type]["dimensions"])

    def scalar_type(self, value_type: int) -> str:
        return str(self.storage["value_types"][value_type]["scalar"])

    def axes(self, domain: int) -> list[range]:
        entry = self.storage["domains"][domain]
        axes = [
            range(binder["lower"], binder["upper"] + (1 if binder["step"] > 0 else -1), binder["step"])
            for binder in entry["domain"]["binders"]
        ]
        if prod(map(len, axes)) > MAX_SCALARS:
            raise unsupported(
                f"a loop has over {MAX_SCALARS} passes", "make it shorter", self.locate(entry["provenance"])
            )
        return axes

    def points(self, domain: int) -> Iterator[tuple[int, ...]]:
        return product(*self.axes(domain))
