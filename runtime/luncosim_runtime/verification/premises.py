"""The values that a requirement takes for granted about a run, though no measure shows them."""

from collections.abc import Iterator
from contextlib import suppress

from luncosim_runtime.verification.binding import Binding
from luncosim_sysml import CaseInstances, Instance, ModelError, Requirement
from luncosim_sysml.elements import NAMESPACE_KINDS, REQUIREMENT_KINDS, Expression, Invocation, Operation, Reference
from luncosim_sysml.instances import Place, Value
from luncosim_sysml.model import is_parameter
from luncosim_sysml.requirements import parts_of
from luncosim_sysml.unbound import UnboundFinder

_JOINS = frozenset({"not", "and", "&", "or", "|", "xor", "implies", "if"})


def premises(binding: Binding, requirement: Requirement) -> Iterator[Instance]:
    """What is read by a test that reads no measure, as in `ambient >= 315 [K]`, or is a summand, as in `t - ambient`.

    Any other value may be a limit, or a unit as `g` is.
    """
    world, criterion = binding.world, filter(None, [binding.criteria.get(requirement)])
    for whole in (*requirement.assumptions, *requirement.constraints, *criterion):
        with suppress(ModelError):  # judging it says why
            for test in _tests(world, whole):
                finder = UnboundFinder(world, binding.measures)
                finder.stated(test.place.instance, test)
                found = finder.visited
                if not binding.measures.keys().isdisjoint(found):
                    found = [world.resolve(it, test.place) for it in _summands(test.expression)]
                yield from (it for it in found if not (it in binding.measures or is_parameter(it.element)))


def _tests(world: CaseInstances, constraint: Instance) -> Iterator[Value]:
    for body in world.model.lineage(constraint.element):
        for expression in (it for it in (body.result, body.value) if it is not None):
            yield from (Value(it, Place(body, constraint)) for it in _leaves(expression))
    if any(it.kind in REQUIREMENT_KINDS for it in world.model.lineage(constraint.element)):
        with world.visiting(constraint):
            inner = [test for each in parts_of(world, constraint) for it in each for test in _tests(world, it)]
        yield from inner


def _summands(expression: Expression) -> Iterator[Reference]:
    match expression:
        case Operation("+" | "-", (_, _) as operands):
            yield from (it for it in operands if isinstance(it, Reference))
            yield from (inner for it in operands for inner in _summands(it))
        case Operation(_, operands) | Invocation(_, operands):
            yield from (inner for it in operands for inner in _summands(it))


def _leaves(expression: Expression) -> Iterator[Expression]:
    if isinstance(expression, Operation) and expression.operator in _JOINS:
        tests = expression.operands[:1] if expression.operator == "if" else expression.operands
        yield from (leaf for it in tests for leaf in _leaves(it))
        return
    yield expression


def package_values(world: CaseInstances) -> list[Instance]:
    """The attributes that stand in a package, or in a part that does."""
    found = []
    for it in (it for it in world.model.elements if it.kind == "attribute" and it.value is not None):
        owner = it.owner.owner if it.owner and it.owner.kind == "part" and not it.owner.is_definition else it.owner
        with suppress(ModelError):  # the check of the model says why
            found += [world.instance_of(it)] if owner and owner.kind in (*NAMESPACE_KINDS, "file") else []
    return found
