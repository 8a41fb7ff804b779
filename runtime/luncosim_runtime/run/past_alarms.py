"""The alarms as they stood at a tick of a record."""

import numpy as np
from msgspec.structs import replace

from luncosim_core.commands.alarms import Alarm, Limits
from luncosim_runtime.record.reader import Record
from luncosim_runtime.run.alarms import BLOCK_TOPIC, LIMITS_TOPIC, PORT_TOPIC, by_urgency


def recorded_limits(record: Record) -> dict[str, Limits]:
    return record.journal(LIMITS_TOPIC, 0, dict[str, Limits]) or {}


def recorded_alarms(record: Record, tick: int) -> list[Alarm]:
    """What a chattering port changes at every tick is not in the journal, so it comes from the latest samples."""
    limits = recorded_limits(record)
    journalled = (record.journal(PORT_TOPIC.format(port), tick, list[Alarm]) or [] for port in limits)
    alarms = [alarm for one_or_none in journalled for alarm in one_or_none]
    if not alarms:
        return []
    slot_of = {port.name: slot for slot, port in enumerate(record.ports)}
    first, found = _rows_before(record, tick, record.journal(BLOCK_TOPIC, tick, int) or 0), []
    parts = record.envelopes(first, tick + 1, [slot_of[alarm.port] for alarm in alarms])
    ticks, lows, highs, true = map(np.concatenate, zip(*parts, strict=True))
    for at, alarm in enumerate(alarms):
        # The journal has the worst of the tick that raised it.
        own, later = limits[alarm.port], ticks > round(alarm.raised / record.tick_s)
        is_high = (breach := own.breach(alarm.worst)) and breach[1]
        worst = highs[later, at].max(initial=alarm.worst) if is_high else lows[later, at].min(initial=alarm.worst)
        found.append(replace(alarm, worst=float(worst), active=own.breach(true[-1, at]) is not None))
    return by_urgency(found)


def _rows_before(record: Record, tick: int, count: int) -> int:
    """The tick that is that many rows earlier, or 0."""
    while count > 0 and tick > 0:
        ticks = record.chunk_at(tick - 1).ticks
        earlier = ticks[ticks < tick][-count:]
        tick, count = int(earlier[0]), count - len(earlier)
    return tick
