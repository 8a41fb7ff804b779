"""The operators that an `operator record`, such as `Complex`, defines for itself."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import reduce

from luncosim_runtime.modelica.language.builtins import Site
from luncosim_runtime.modelica.language.instances import Class
from luncosim_runtime.modelica.language.operators import product
from luncosim_runtime.modelica.language.tensors import Item, MistakeError, Tensor, accepts, check_shapes, scalar, stack
from luncosim_runtime.modelica.language.variables import type_of

Named = Mapping[str, Tensor]


def _functions(record: object, operator: str) -> Iterator[Class]:
    found = record.static.member(f"'{operator}'") if isinstance(record, Class) else None
    if isinstance(found, Class):
        members = [found] if found.definition.kind == "function" else map(found.static.member, found.static.names())
        yield from (it for it in members if isinstance(it, Class) and it.definition.kind == "function")


def _fits(function: Class, arguments: Sequence[Tensor], named: Named) -> bool:
    inputs = {it.name: it for it in function.static.components if it.causality == "input"}
    given = dict(zip(inputs, arguments, strict=False)) | dict(named)
    if len(given) != len(arguments) + len(named) or not given.keys() <= inputs.keys():
        return False
    return all(
        accepts(type_of(it), given[name].type) and len(it.dimensions) == len(given[name].shape)
        if name in given
        else it.binding
        for name, it in inputs.items()
    )


class Overloads:
    def __init__(self, call: Callable[[Class, Sequence[Tensor], Named, Site], Sequence[Tensor]], site: Site) -> None:
        self._call, self._site = call, site

    def _matched(
        self, records: Sequence[object], operator: str, arguments: Sequence[Tensor], named: Named
    ) -> Tensor | None:
        every = {it.definition: it for record in records for it in _functions(record, operator)}
        fitting = [it for it in every.values() if _fits(it, arguments, named)]
        if len(fitting) > 1:
            raise MistakeError(f"{len(fitting)} functions of '{operator}' fit these operands", "remove one")
        return self._call(fitting[0], arguments, named, self._site)[0] if fitting else None

    def constructed(self, record: Class, arguments: Sequence[Tensor], named: Named) -> Tensor | None:
        """None if the default constructor serves, as it does inside the record's own."""
        here = self._site.scope.layer.instance
        if any(it.definition is here.cls.definition for it in _functions(record, "constructor")):
            return None
        return self._matched([record], "constructor", arguments, named)

    def apply(self, operator: str, operands: Sequence[Tensor], named: Named | None = None) -> Tensor:
        records, bare = [it.type for it in operands], operator.removeprefix(".")
        if operator == bare and (found := self._matched(records, operator, operands, named or {})):
            return found
        if not (arrays := [it for it in operands if it.shape]):
            for record in (it for it in records if isinstance(it, Class)):
                converted = [
                    it if it.type is record else self._matched([record], "constructor", [it], {}) or it
                    for it in operands
                ]
                if found := self._matched(records, bare, converted, {}):
                    return found
        elif operator == "*" and len(arrays) == 2:
            return self._product(*operands)
        elif (
            operator != bare
            or len(arrays) == len(operands)
            or operator == "*"
            or (operator == "/" and not operands[1].shape)
        ):
            check_shapes(*arrays)
            depth, count = len(arrays[0].shape), len(arrays[0].items)
            columns = (it.rows(depth) if it.shape else [it] * count for it in operands)
            each = [self.apply(bare, row) for row in zip(*columns, strict=True)]
            return stack(each, arrays[0].shape, next(it for it in records if isinstance(it, Class)))
        raise MistakeError(f"`{operator}` does not apply to {' and '.join(map(str, operands))}", "define that operator")

    def _product(self, left: Tensor, right: Tensor) -> Tensor:
        kind = left.type if isinstance(left.type, Class) else right.type

        def multiply(a: Item, b: Item) -> Item:
            return self.apply("*", [scalar(left.type, a), scalar(right.type, b)]).item

        return product(kind, left, right, multiply, lambda terms: self.total(Tensor(kind, (len(terms),), terms)).item)

    def total(self, terms: Tensor) -> Tensor:
        if terms.items:
            return reduce(lambda a, b: self.apply("+", [a, b]), terms.rows(len(terms.shape)))
        if zero := self._matched([terms.type], "0", [], {}):
            return zero
        raise MistakeError(f"an empty {terms} has no sum", "define the operator '0'")
