"""How two records differ."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from difflib import unified_diff
from itertools import takewhile, zip_longest
from pathlib import PurePosixPath
from typing import Any, Literal

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple

from luncosim_core.readings import Event
from luncosim_runtime.record.chunks import Chunk
from luncosim_runtime.record.restore_sources import PastRun
from luncosim_runtime.record.schema import EVENT_COLUMNS


class Divergence(Struct, frozen=True):
    tick: int
    time: float
    kind: Literal["port", "event", "end", "command", "digest"]
    name: str
    a: float | str | None  # None where that run has no such thing
    b: float | str | None

    def __str__(self) -> str:
        a, b = ("nothing" if side is None else side for side in (self.a, self.b))
        return f"tick {self.tick} ({self.time:.6g} s), {self.kind} {self.name}: {a} -> {b}"


class Difference(Struct, frozen=True):
    name: str
    a: Any
    b: Any


class SourceChange(Struct, frozen=True):
    name: str
    change: Literal["added", "removed", "changed"]
    diff: str


class EventChange(Struct, frozen=True):
    name: str
    source: str
    change: Literal["added", "removed", "moved", "changed"]
    a: Event | None
    b: Event | None


class VerdictChange(Struct, frozen=True):
    status: str
    margin: float | None
    unit: str


class RecordDiff(Struct, frozen=True):
    digests: tuple[str | None, str | None]
    sources: list[SourceChange]
    parameters: list[Difference]
    environment: list[Difference]
    commands: list[Difference]
    ports: list[Difference]
    divergence: Divergence | None
    events: list[EventChange]
    verdicts: list[Difference]


def compare(a: PastRun, b: PastRun) -> RecordDiff:
    return RecordDiff(
        digests=(a.facts.digest, b.facts.digest),
        sources=[_source_change(change) for change in _changes(_sources(a), _sources(b))],
        parameters=_changes(_parameters(a), _parameters(b)),
        environment=environment_changes(a, b),
        commands=_changes(_commands(a), _commands(b)),
        ports=port_changes(a, b),
        divergence=first_divergence(a, b),
        events=list(_event_changes(a, b)),
        verdicts=_changes(_verdicts(a), _verdicts(b)),
    )


def environment_changes(a: PastRun, b: PastRun) -> list[Difference]:
    return _changes(*(it.versions | {"machine": it.machine, "processor": it.processor} for it in (a.facts, b.facts)))


def port_changes(a: PastRun, b: PastRun) -> list[Difference]:
    return _changes(*({port.name: f"{port.direction} {port.unit}".strip() for port in it.ports} for it in (a, b)))


def first_divergence(a: PastRun, b: PastRun, samples: int | None = None, after: int = -1) -> Divergence | None:
    """With `samples`, only in that many ticks, and `a` may have more events after its last sample, from on_stop.

    `after` is a tick at which both end a chunk, and up to which their samples are known to be the same.
    """
    found = filter(None, (_in_samples(a, b, samples, after), _in_events(a, b, samples)))
    return min(found, key=lambda divergence: divergence.tick, default=None)


def _in_samples(a: PastRun, b: PastRun, samples: int | None, after: int) -> Divergence | None:
    slots_b = {port.name: slot for slot, port in enumerate(b.ports)}
    shared = [(slot, port) for slot, port in enumerate(a.ports) if port.name in slots_b]
    columns = [slot for slot, _ in shared], [slots_b[port.name] for _, port in shared]
    chunks_a, chunks_b = _columns(a, columns[0], after), _columns(b, columns[1], after)
    left, right, tick = next(chunks_a, None), next(chunks_b, None), after + 1
    while left is not None and right is not None:
        # At each tick that either visited. Between two of those both are straight.
        stop, ticks = min(left.stop, right.stop), np.union1d(left.ticks, right.ticks)
        ticks = ticks[(ticks >= tick) & (ticks < (stop if samples is None else min(stop, samples)))]
        ours, theirs = left.at(ticks), right.at(ticks)
        # By bits, as the digest is.
        if (differs := ours.view(np.uint64) != theirs.view(np.uint64)).any():
            row = int(differs.any(axis=1).argmax())
            # An output makes a value; an input may only have been handed it.
            column = min(np.flatnonzero(differs[row]).tolist(), key=lambda at: shared[at][1].direction == "in")
            tick, values = int(ticks[row]), (float(ours[row, column]), float(theirs[row, column]))
            return Divergence(tick, tick * a.facts.tick_s, "port", shared[column][1].name, *values)
        tick = stop
        left = left if stop < left.stop else next(chunks_a, None)
        right = right if stop < right.stop else next(chunks_b, None)
    if left is right or (samples is not None and tick >= samples):
        return None
    sides = (None if chunk is None else "a sample" for chunk in (left, right))
    return Divergence(tick, tick * a.facts.tick_s, "end", "of one run", *sides)


def _columns(record: PastRun, slots: list[int], after: int) -> Iterator[Chunk]:
    return (it._replace(rows=np.take(it.rows, np.array(slots, dtype=np.intp), axis=1)) for it in record.chunks(after))


def _events(a: PastRun, b: PastRun) -> list[Iterator[Event]]:
    """With only the fields that both formats keep."""
    if min(a.format, b.format) >= 3:
        return [a.each_event(), b.each_event()]
    return [(Event(*astuple(event)[:EVENT_COLUMNS]) for event in it.each_event()) for it in (a, b)]


def _in_events(a: PastRun, b: PastRun, samples: int | None) -> Divergence | None:
    streams = (takewhile(lambda event: samples is None or event.tick < samples, it) for it in _events(a, b))
    for left, right in zip_longest(*streams):
        if left == right:
            continue
        if right is None and a.facts.status != "incomplete" and left.tick + 1 == samples:
            return None
        first = min(filter(None, (left, right)), key=lambda event: event.tick)
        sides = (described(event) if event and event.tick == first.tick else None for event in (left, right))
        return Divergence(first.tick, first.time, "event", first.name, *sides)
    return None


def described(event: Event) -> str:
    value = "" if event.value is None else f" = {event.value}"
    moment = "" if event.moment in (None, event.tick) else f" (tick {event.moment:.12g})"
    return f"{event.name}{value} at {event.time:.6g} s{moment}"


def _changes(a: Mapping[str, Any], b: Mapping[str, Any]) -> list[Difference]:
    return [Difference(name, a.get(name), b.get(name)) for name in {**a, **b} if a.get(name) != b.get(name)]


def _name(record: PastRun, file: str) -> str:
    path = PurePosixPath(file)
    for prefix, root in (("", record.facts.twin), *(("lunco://", library) for library in record.facts.libraries)):
        if path.is_relative_to(root):
            return f"{prefix}{path.relative_to(root)}"
    return file


def _sources(record: PastRun) -> dict[str, bytes]:
    edits = {f"{_name(record, file)} from tick {tick}": content for tick, file, content in record.facts.module_edits}
    return {_name(record, file): content for file, content in record.source_files()} | edits


def _source_change(change: Difference) -> SourceChange:
    name, contents = change.name, (change.a or b"", change.b or b"")
    if any(b"\0" in content for content in contents):
        text = "binary files differ"
    else:
        a, b = (content.decode(errors="replace").splitlines() for content in contents)
        text = "\n".join(unified_diff(a, b, f"a/{name}", f"b/{name}", lineterm="")) or "no line differs"
    return SourceChange(name, "added" if change.a is None else "removed" if change.b is None else "changed", text)


def _parameters(record: PastRun) -> dict[str, Any]:
    facts, launch = record.facts, record.facts.launch
    own = {"scene": _name(record, facts.scene), "seed": launch.seed, "attended": launch.attended}
    return own | {"until": facts.until, "tick_s": facts.tick_s} | launch.values | launch.variants


def _commands(record: PastRun) -> dict[str, list[dict[str, Any]]]:
    found = defaultdict(list)
    for command in record.sent_commands():
        found[f"{command.name} at tick {command.tick}"].append(command.parameters)
    return dict(found)


def _verdicts(record: PastRun) -> dict[str, VerdictChange]:
    return {f"{row.id} ({row.case})": VerdictChange(row.status, row.margin, row.unit) for row in record.verdicts()}


def _event_changes(a: PastRun, b: PastRun) -> Iterator[EventChange]:
    """Those that both runs have are set aside, so that one more event does not move all that follow it."""
    left, right = map(_by_kind, _events(a, b))
    for name, source in {**left, **right}:
        ours, theirs = left[name, source], right[name, source]
        for old, new in zip_longest(_without(ours, theirs), _without(theirs, ours)):
            if old and new:
                has_moved = (old.time, old.moment) != (new.time, new.moment)
                yield EventChange(name, source, "moved" if has_moved else "changed", old, new)
            else:
                yield EventChange(name, source, "removed" if old else "added", old, new)


def _by_kind(events: Iterable[Event]) -> defaultdict[tuple[str, str], list[Event]]:
    found = defaultdict(list)
    for event in events:
        found[event.name, event.source].append(event)
    return found


def _without(events: list[Event], others: list[Event]) -> Iterator[Event]:
    spare = Counter(others)
    for event in events:
        spare[event] -= 1
        if spare[event] < 0:
            yield event
