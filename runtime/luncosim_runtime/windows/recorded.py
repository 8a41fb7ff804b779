"""The windows that a run's probes and radios saw."""

import re

import numpy as np
from msgspec.structs import replace

from luncosim_core.commands import CommandError
from luncosim_core.commands.windows import WindowReport, Windows
from luncosim_runtime.cosim.traces import Curve, merged
from luncosim_runtime.record.reader import Record
from luncosim_runtime.scene.paths import is_within
from luncosim_runtime.terrain.globe import Array
from luncosim_runtime.windows.spans import Pair, crossings, period_of

_PORT = re.compile(r"(?P<prim>[^.]+)\.(?:(?P<disc>sun|earth)_visible|link_(?P<role>\w+)_connected)")


def recorded_windows(record: Record, command: Windows) -> WindowReport:
    plain = Windows(command.at, start=command.start, until=command.until, disc=command.disc, recorded=True)
    if replace(command, recorded=True) != plain:
        raise CommandError(
            "a record has only the windows of its own probes and radios; for another place, use its scene"
        )
    last = record.last_time()
    period = period_of(command, record.epoch_jd, np.inf)
    if period.start >= last or (command.until is not None and period.end > last + record.tick_s):
        raise CommandError(f"the record ends at {last:.12g} s; ask for a period within it")
    period = period._replace(end=min(period.end, last))
    named = {slot: _PORT.fullmatch(port.name) for slot, port in enumerate(record.ports) if port.direction == "out"}
    ports = {slot: it for slot, it in named.items() if it and (not command.at or is_within(it["prim"], command.at))}
    if not ports:
        raise CommandError(f"the record has no probe or radio{f' in {command.at}' * bool(command.at)}; use its scene")
    pairs: list[list[Pair]] = [[] for _ in ports]
    ticks, rows = np.empty(0), np.empty((0, len(ports)))
    for more_ticks, more_rows in record.samples(list(ports)):
        ticks, rows = np.concatenate([ticks[-1:], more_ticks]), np.concatenate([rows[-1:], more_rows])
        curves = record.curves(int(ticks[0]) + 1, int(ticks[-1]) + 1, ports)
        for found, (slot, port), samples in zip(pairs, ports.items(), rows.T, strict=True):
            known = merged(Curve(ticks, samples), curves.get(slot))
            times, values = known.ticks * record.tick_s, known.values
            # A link is known to have changed only at the point that shows it.
            found += crossings(times, values - command.disc) if port["disc"] else _held(times, values)
    lists = [
        period.listed(port["prim"], port["disc"] or f"link:{port['role']}", found)
        for port, found in zip(ports.values(), pairs, strict=True)
    ]
    return WindowReport(period.span(period.start, period.end), lists)


def _held(times: Array, values: Array) -> list[Pair]:
    return crossings(np.repeat(times, 2)[1:], np.repeat(values - 0.5, 2)[:-1])
