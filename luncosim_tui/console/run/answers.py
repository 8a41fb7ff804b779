"""Replies to the queries that panes ask while they paint, besides the frame."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, cast

from luncosim_core.commands import Command, Explanation, GetCoverage, Reply

REST_S = 1.0
REST_FACTOR = 3  # so that plotting a long record takes at most a quarter of the run's time


@dataclass
class _Answer:
    reply: Any = None
    refusal: str = ""
    asked_at: float | None = None  # while the run is working on it
    rests_until: float = 0.0


class Answers:
    def __init__(self) -> None:
        self._held: dict[Command[Any], _Answer] = {}
        self._wanted: set[Command[Any]] = set()
        self.has_new_query = False

    def begin_painting(self) -> None:
        self._wanted = {GetCoverage()}  # large, and the same for a whole run, so it is kept while off screen

    def to(self, query: Command[Reply]) -> Reply | None:
        """None until it has come."""
        self._wanted.add(query)
        if query not in self._held:
            self._held[query], self.has_new_query = _Answer(), True
        return cast(Reply | None, self._held[query].reply)

    def refusal_of(self, query: Command[Any]) -> str:
        return self._held[query].refusal if query in self._held else ""

    def forget(self) -> None:
        self._held = {}

    def due(self, tick: int, now: float) -> Iterator[Command[Any]]:
        self.has_new_query = False
        self._held = {query: answer for query, answer in self._held.items() if query in self._wanted}
        for query, answer in list(self._held.items()):
            is_behind = isinstance(answer.reply, Explanation) and answer.reply.tick != tick
            if not answer.refusal and (answer.reply is None or (is_behind and now >= answer.rests_until)):
                answer.asked_at = answer.asked_at or now
                yield query

    def accept(self, query: Command[Any], reply: object, now: float, refusal: str = "") -> None:
        if held := self._held.get(query):
            rest = max(REST_S, REST_FACTOR * (now - (held.asked_at or now)))
            self._held[query] = _Answer(reply, refusal, rests_until=now + rest)
