"""The alarms as they stood at a tick of a record."""

import numpy as np
from msgspec.structs import replace

from luncosim_core.commands.alarms import Alarm, Limits
from luncosim_runtime.record.curves import envelope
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
    slots = np.array([slot_of[alarm.port] for alarm in alarms])
    first = max(0, tick - (record.journal(BLOCK_TOPIC, tick, int) or 0))
    samples = np.array([record.row(at)[slots] for at in range(first, tick + 1)])
    curves, found = record.curves(first, tick + 1, slots.tolist()), []
    for alarm, slot, series in zip(alarms, slots.tolist(), samples.T, strict=True):
        lows, highs, true = (
            envelope(curves[slot], np.arange(first, tick + 1), series) if slot in curves else (series, series, series)
        )
        # The journal has the worst of the tick that raised it.
        own, later = limits[alarm.port], max(0, round(alarm.raised / record.tick_s) + 1 - first)
        is_high = (breach := own.breach(alarm.worst)) and breach[1]
        worst = highs[later:].max(initial=alarm.worst) if is_high else lows[later:].min(initial=alarm.worst)
        found.append(replace(alarm, worst=float(worst), active=own.breach(true[-1]) is not None))
    return by_urgency(found)
