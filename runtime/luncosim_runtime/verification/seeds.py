"""Sets a pass that rests on random draws against other seeds. A verdict is about the mission, not about one draw."""

from collections.abc import Mapping
from statistics import pstdev

from msgspec.structs import replace

from luncosim_runtime.verification.uncertainty import STUDY, Judged

OTHER_SEEDS = 7


def with_seeds(finer: Judged, others: Mapping[int, Judged]) -> Judged:
    """`others` has its result with each other seed."""
    for seed, it in others.items():
        if (row := it.result).status != "pass":
            why = f" ({row.reason})" if row.reason else ""
            redrawn = f"pass becomes {row.status} with --seed {seed}{why}; {STUDY}"
            return replace(finer, detail=replace(finer.detail, redrawn=redrawn))
    least = {}
    for key, own in finer.detail.clauses.items():
        alike = (it.detail.clauses.get(key) for it in others.values())
        if margins := [it.margin for it in alike if it and it.unit == own.unit]:
            least[key] = min(margins), pstdev(margins)
    return replace(finer, detail=replace(finer.detail, drawn=least))
