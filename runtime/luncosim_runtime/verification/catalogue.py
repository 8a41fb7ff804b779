"""A part definition's `default` is a catalogue value, unless it stands in for one that is to come from elsewhere."""

from contextlib import suppress

from luncosim_runtime.verification.binding import Binding
from luncosim_runtime.verification.ports import Ports
from luncosim_sysml import Evaluator, Instance, Model, ModelError, Requirement
from luncosim_sysml.elements import Element


def catalogue_values(binding: Binding, requirement: Requirement, ports: Ports) -> set[str]:
    """The names of those that it reads."""
    reads = [it for it in binding.reads.get(requirement, ()) if it.is_of_part]
    found = {it for it in reads if _is_catalogued(binding, it, ports)}
    return set(map(str, found)) - {str(it) for it in reads if it not in found}


def _is_catalogued(binding: Binding, feature: Instance, ports: Ports) -> bool:
    world, element = binding.world, feature.element
    if element.value_kind != "default" or not (element.owner and element.owner.is_definition):
        return False
    with suppress(ModelError):  # judging it says why
        value, term = world.value_of(feature), Evaluator(world, {}).value(feature)
        if value and value.expression is element.value and term and term.operator == "constant" and term.value:
            return not (ports.may_show(element.label, term.unit) or _is_redefined(world.model, element))
    return False


def _is_redefined(model: Model, feature: Element) -> bool:
    for other in model.elements:
        if other is not feature and other.value and other.label == feature.label:
            with suppress(ModelError):  # the check of the model says why
                if feature in model.lineage(other):
                    return True
    return False
