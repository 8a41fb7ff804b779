"""How a case judges a requirement, in lines that two baselines can compare."""

from collections.abc import Collection, Iterator

from msgspec.structs import fields

from luncosim_runtime.verification.log_keys import LogKeys
from luncosim_runtime.verification.measures import Measure
from luncosim_runtime.verification.plan import Case
from luncosim_sysml import Element
from luncosim_sysml.writer import constraint_text


def check_lines(case: Case, element: Element, keys: Collection[str], scene: str) -> Iterator[str]:
    """`keys` are those of the measures that it reads."""
    binding = case.binding
    for requirement in (it for root in binding.requirements for it in root.walk() if it.credited is element):
        criteria = (binding.criteria[it] for it in requirement.walk() if it in binding.criteria)
        yield from (constraint_text(binding.world, it) for it in criteria)
    yield from (f"{it.key}: {{{', '.join(_given(_keys_of(it)))}}}" for it in case.measures if it.key in keys)
    yield from _given({"log" if case.log else "scene": scene, "until": case.until, "complete_on": case.complete_on})
    yield from _given({**case.set, **case.variants})
    for name in (it.name for it in fields(LogKeys)) if case.log else ():
        if (value := getattr(case.log, name)) != getattr(LogKeys(), name):
            yield f"{name}: {value}"


def _keys_of(measure: Measure) -> dict[str, object]:
    window = measure.window
    read = {"port": ", ".join(measure.ports), "minus": ", ".join(measure.minus), "event": measure.event}
    taken = {"abs": measure.norm or None, "difference": measure.difference, "take": measure.take}
    return {**read, **taken, "from": window.start or None, "to": window.stop, "while": window.gate}


def _given(values: dict[str, object]) -> list[str]:
    return [f"{key}: {value}" for key, value in values.items() if value not in (None, "")]
