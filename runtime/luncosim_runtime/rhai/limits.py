"""What a script may spend, and the meter that counts it."""

import sys
from typing import NoReturn

from msgspec import Struct

from luncosim_runtime.rhai.errors import LimitError

# Work on whole values counts too, or a short loop over a long array could outlast any tick.
ITEMS_PER_OPERATION = 8
CHARACTERS_PER_OPERATION = 256


class Limits(Struct, frozen=True):
    """None means that nothing is counted. The default sizes only keep a mistake from exhausting memory."""

    operations: int | None = None
    call_levels: int | None = None
    string_bytes: int = 2**27
    array_items: int = 2**25
    expression_depth: int | None = None
    function_expression_depth: int | None = None
    wall_clock: bool = True

    @property
    def metered(self) -> bool:
        return self.operations is not None or self.call_levels is not None


NO_LIMITS = Limits()
TICK_LIMITS = Limits(
    operations=1_000_000,
    call_levels=64,
    string_bytes=64 * 1024,
    array_items=10_000,
    expression_depth=64,
    function_expression_depth=32,
    wall_clock=False,
)


class Meter:
    """The operations left to the running call, and how deep it is. Compiled code updates both in line."""

    __slots__ = ("budget", "depth", "fuel", "limits", "max_depth", "metered")

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.metered = limits.metered
        self.budget = self.fuel = sys.maxsize if limits.operations is None else limits.operations
        self.max_depth = sys.maxsize if limits.call_levels is None else limits.call_levels
        self.depth = 0

    def spend(self, operations: int) -> None:
        self.fuel -= operations
        if self.fuel < 0:
            self.stop()

    def stop(self) -> NoReturn:
        if self.fuel < 0:
            raise LimitError(f"more than {self.budget:,} operations in one call; end the loop, or do less at a time")
        raise LimitError(f"calls are nested more than {self.max_depth} deep; give the recursion an end")

    def allow_items(self, count: int) -> None:
        if count > self.limits.array_items:
            raise LimitError(f"an array would hold more than {self.limits.array_items:,} items; keep fewer")

    def allow_bytes(self, count: int) -> None:
        if count > self.limits.string_bytes:
            raise LimitError(f"a string would be longer than {self.limits.string_bytes:,} bytes; keep it shorter")

    def text(self, text: str) -> str:
        """Account for a new string."""
        size = len(text)
        if size * 4 > self.limits.string_bytes:
            self.allow_bytes(size if text.isascii() else len(text.encode(errors="replace")))
        if size >= CHARACTERS_PER_OPERATION:
            self.spend(size // CHARACTERS_PER_OPERATION)
        return text
