"""Which equations are clocked, and which of those share a clock."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from casadi import SX
from msgspec.structs import replace

from luncosim_core.diagnostics import Location
from luncosim_runtime.modelica.language.clocks import uses
from luncosim_runtime.modelica.language.clocks.operators import settled_clock
from luncosim_runtime.modelica.language.context import Context, Pair, locating
from luncosim_runtime.modelica.language.equations import Equations
from luncosim_runtime.modelica.language.instances import Component
from luncosim_runtime.modelica.language.scalars import Scalar, symbolic
from luncosim_runtime.modelica.language.tensors import element_names
from luncosim_runtime.modelica.language.variables import FIXED, symbols_of
from luncosim_runtime.modelica.program import Named
from luncosim_runtime.modelica.translate.refusals import invalid, unsupported
from luncosim_runtime.modelica.translate.sets import Sets
from luncosim_runtime.modelica.translate.symbolic import key, keys_in

_HOLD = "read it through `hold`"


@dataclass(eq=False)
class Partition:
    """All that is on one clock, and is joined without a conversion."""

    named: Named  # a variable in it, or else a use, for messages
    variables: list[tuple[Named, SX]] = field(default_factory=list)
    pairs: list[Pair] = field(default_factory=list)
    initial: list[Pair] = field(default_factory=list)
    uses: list["uses.Use"] = field(default_factory=list)  # those whose results are in it


class Partitions:
    """Takes the clocked equations out of `equations`."""

    def __init__(self, variables: Sequence[Component], equations: Equations, context: Context) -> None:
        self._context, flat = context, context.flat
        tables = {key(it.switch) for it in flat.readings}
        self.switches = {key(it.symbol): it for it in flat.discretes if it.kind == "switch"}
        self.switches = {symbol: it for symbol, it in self.switches.items() if symbol not in tables}
        self._behind: dict[int, list[int]] = {}
        for symbol, switch in self.switches.items():
            self._behind[symbol] = self._leaves([switch.definition])
        equations.pairs[:] = [self._settled(it) if it.type == "Clock" else it for it in equations.pairs]
        self.uses = self._in_use(equations)
        self._sets = Sets[int]()
        self._variable_of: dict[int, int] = {}  # for a variable, its `pre` and its derivatives, and a use's result
        self._free = {key(flat.time), *map(key, flat.pieces)}  # known on any clock, like parameters and inputs
        self._named: list[tuple[Named, SX]] = []
        for component in (it for it in variables if it.primitive != "String" and it.variability not in FIXED):
            self._add_variable(component)
        self._by_lead: dict[int, Partition] = {}
        self._divide(equations)
        self._check_outside()

    def __iter__(self) -> Iterator[Partition]:
        return iter(self._by_lead.values())

    def find(self, *expressions: Scalar) -> Partition | None:
        """That of the first clocked symbol in them."""
        found = (self._by_lead.get(self._sets.lead(it)) for it in self._nodes(expressions))
        return next(filter(None, found), None)

    def of(self, symbol: SX) -> Partition:
        return self._by_lead[self._sets.lead(key(symbol))]

    def _leaves(self, expressions: Iterable[Scalar]) -> list[int]:
        used = keys_in(*(it for it in expressions if type(it) is SX))
        return list(dict.fromkeys(leaf for it in used for leaf in self._behind.get(it, (it,))))

    def _nodes(self, expressions: Iterable[Scalar]) -> list[int]:
        return [self._variable_of[it] for it in self._leaves(expressions) if it in self._variable_of]

    def _settled(self, pair: Pair) -> Pair:
        with locating(pair.at):
            left, right = (settled_clock(symbolic(it), self._context) for it in (pair.left, pair.right))
        return replace(pair, left=left, right=right)

    def _in_use(self, equations: Equations) -> list[uses.Use]:
        """An expression may have been evaluated only for its size or its type."""
        pairs = (*equations.pairs, *equations.initial, *equations.definitions.values())
        roots = [symbolic(side) for it in pairs for side in (it.left, it.right)]
        roots += [part for _, parts in (*self._outside(), *self._checks()) for part in parts]
        roots += [part for it in self._context.flat.readings for part in it.arguments]
        needed, found = set(self._leaves(roots)), []
        for use in reversed(self._context.clock_uses):
            if use.name == "when" or key(use.symbol) in needed:
                parts = (getattr(use, name) for name in use.__struct_fields__)
                needed.update(self._leaves([*use.joined, *parts]))
                found.append(use)
        return found[::-1]

    def _add_variable(self, component: Component) -> None:
        context, at = self._context, component.at.location
        state, own = context.state(component), symbols_of(component, context)
        for index, (name, symbol) in enumerate(zip(element_names(component.path, own.shape), own.items, strict=True)):
            if state.is_port:
                self._free.add(key(symbol))
                continue
            self._named += [(Named(name, at), symbol)] * (component.primitive != "Clock")
            form = symbol
            while form is not None:
                self._variable_of[key(form)] = key(symbol)
                form = context.rates.get(key(form))
            if state.pre:
                self._variable_of[key(state.pre.items[index])] = key(symbol)

    def _divide(self, equations: Equations) -> None:
        results = [it for it in self.uses if not isinstance(it, uses.Hold)]
        sources = [it for it in self.uses if isinstance(it, uses.Hold | uses.Conversion)]
        arguments = [it for it in sources if isinstance(it, uses.Conversion) and it.value is not None]
        marks = [*((it.symbol, it) for it in results), *((it.source, it) for it in sources)]
        self._variable_of |= {key(symbol): key(symbol) for symbol, _ in marks}
        self._named += [(Named(it.at.text, it.at.location), it.source) for it in arguments]
        inner = [Pair(it.source, it.value, "Real", it.at) for it in arguments]
        pairs = [*equations.pairs, *equations.definitions.values(), *inner]
        nodes = [self._nodes((it.left, it.right)) for it in pairs]
        others = [*([it.symbol, *it.joined] for it in results), *(parts for _, parts in self._checks())]
        for group in (*nodes, *map(self._nodes, others)):
            for node in group[1:]:
                self._sets.join(group[0], node)
        for symbol, use in marks:
            self._by_lead.setdefault(self._sets.lead(key(symbol)), Partition(Named(use.at.text, use.at.location)))
        for use in results:
            self.of(use.symbol).uses.append(use)
        for named, symbol in self._named:
            if partition := self._by_lead.get(self._sets.lead(key(symbol))):
                partition.named = partition.named if partition.variables else replace(partition.named, name=named.name)
                partition.variables.append((named, symbol))
        taken = set()
        for pair, group in zip(pairs, nodes, strict=True):
            if partition := (self._by_lead.get(self._sets.lead(group[0])) if group else None):
                self._check_inside((pair.left, pair.right), partition, pair.at.location)
                partition.pairs += [pair] * (pair.type != "Clock")
            if partition or pair.type == "Clock":
                taken.add(pair)
        for pair in equations.initial:
            if partition := self.find(pair.left, pair.right):
                self._check_inside((pair.left, pair.right), partition, pair.at.location)
                partition.initial.append(pair)
                taken.add(pair)
        equations.pairs[:] = [it for it in equations.pairs if it not in taken]
        equations.initial[:] = [it for it in equations.initial if it not in taken]
        equations.definitions = {symbol: it for symbol, it in equations.definitions.items() if it not in taken}

    def _check_inside(self, expressions: Iterable[Scalar], partition: Partition, at: Location) -> None:
        name = partition.named.name
        for leaf in self._leaves(expressions):
            owner = self._context.owners.get(leaf)
            if leaf in self._variable_of:
                if self._sets.lead(self._variable_of[leaf]) not in self._by_lead:
                    raise invalid(f"this mixes {name}, which is clocked, with what is not", _HOLD, at)
            elif leaf not in self._free and not (owner and owner[0].variability in FIXED):
                what = f"this mixes {name}, which is clocked, with a `hold`, a `delay` or an event"
                raise invalid(what, "join the two only through `sample` and `hold`", at)

    def _checks(self) -> Iterator[tuple[Location, Sequence[SX]]]:
        for check in self._context.flat.checks:
            yield check.at, [check.active, *(it for it in check.message if not isinstance(it, str))]

    def _outside(self) -> Iterator[tuple[Location, Sequence[SX]]]:
        """What is never clocked."""
        flat = self._context.flat
        yield from ((it.name.at, [it.definition]) for it in flat.discretes if it.kind != "switch")
        yield from ((it.name.at, [it.source, it.duration if it.lag is None else it.lag]) for it in flat.delays)
        yield from ((it[3], it[:3]) for it in flat.reinits)

    def _check_outside(self) -> None:
        context, places = self._context, list(self._outside())
        places += [(it.at.location, [it.source]) for it in self.uses if isinstance(it, uses.Sample)]
        places += [(it.at.location, [it.condition]) for it in self.uses if isinstance(it, uses.Triggered)]
        for at, parts in places:
            if partition := self.find(*parts):
                raise invalid(f"this needs a value with no clock, but {partition.named.name} is clocked", _HOLD, at)
        for at, parts in self._checks():
            if partition := self.find(*parts):
                self._check_inside(parts, partition, at)
        for component, span in context.early_pres.items():
            if self.find(*symbols_of(component, context).items):
                what = f"{component.path} is clocked, and `pre` of a clocked variable is not supported"
                raise unsupported(what, "use `previous`", span.location)
        # These are written out in the partition's equations, where a table's own record of its argument is not.
        inline = {key(it.symbol): Named(it.name, it.at.location) for it in self.uses if not isinstance(it, uses.Hold)}
        inline |= {symbol: it.name for symbol, it in self.switches.items() if self.find(it.symbol)}
        for symbol in keys_in(*(part for it in context.flat.readings for part in it.arguments)):
            if named := inline.get(symbol):
                what = f"a table cannot take `{named.name}` in its argument"
                raise unsupported(what, "give this value a variable of its own", named.at)
