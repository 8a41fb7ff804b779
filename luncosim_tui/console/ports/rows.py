"""A port as a row of a table."""

from luncosim_core.readings import PortInfo
from luncosim_tui.console.details.page import Jump, Plotted, Typed
from luncosim_tui.console.keys import Key
from luncosim_tui.console.ports.condition import WORD_WIDTH, breach_word, freshness, limits_of, limits_text
from luncosim_tui.console.run.mirror import Mirror
from luncosim_tui.console.run.wiring import WireIndex
from luncosim_tui.console.text import palette
from luncosim_tui.console.text.columns import Cell, Column, share, table_row
from luncosim_tui.console.text.lines import Line
from luncosim_tui.console.text.numbers import VALUE_WIDTH, short_number, sparkline

_WORDS_FROM = 56  # in a narrower table, an alert takes the trend's place, or else the unit's


def port_columns(width: int, name_width: int, unit_width: int) -> tuple[Column, ...]:
    name_width, unit_width = max(4, name_width), max(4, min(unit_width, 12))
    return share(
        width,
        Column(
            "port",
            min(name_width, max(width - (21 if width >= 38 else 15), 4), 20 if width < 76 else 26),
            name_width,
            cut="middle",
        ),
        Column("dir", 3, shown_from=76),
        Column("value", VALUE_WIDTH + 1, right=True),
        Column("unit", min(unit_width, 5) if width >= 38 else WORD_WIDTH, unit_width if width >= 50 else 0),
        Column("limit", WORD_WIDTH, shown_from=_WORDS_FROM),
        Column("age", WORD_WIDTH, shown_from=_WORDS_FROM),
        Column("trend", WORD_WIDTH, 40, shown_from=38),
        Column("alarms at", 12, 24, shown_from=110),
        Column("frame", 5, shown_from=110),
        Column("wired", 12, 48, shown_from=76),
    )


def port_row(run: Mirror, port: PortInfo, label: str, columns: tuple[Column, ...]) -> Line:
    widths = {column.title: column.width for column in columns}
    broken = any(wire.problem for wire in run.wiring.wires_into[port.name])
    fresh, limits = freshness(run, port.name), limits_of(run, port.name)
    breach = breach_word(limits, run.value(port.name))
    value = short_number(run.value(port.name)) + fresh.mark, breach[1] if breach else fresh.style
    age = fresh.word, palette.WARNING if fresh.is_alert else palette.FAINT
    trend = sparkline(run.history(port.name, widths.get("trend", 0))), palette.ACCENT
    unit = run.wiring.unit(port.name), palette.FAINT
    if "age" not in widths and (alert := breach or (age if fresh.is_alert else None)):
        trend, unit = alert, unit if "trend" in widths else alert
    return table_row(
        columns,
        {
            "port": label,
            "dir": (port.direction, palette.FAINT),
            "value": ("BROKEN ", palette.BAD) if broken and fresh.mark != "*" else value,
            "unit": unit,
            "limit": breach or ("ok" if limits and fresh.word not in ("", "STALE") else "", palette.GOOD),
            "age": age,
            "trend": trend,
            "alarms at": (limits_text(limits), palette.FAINT),
            "frame": (port.frame, palette.FAINT),
            "wired": _other_end(run.wiring, port.name),
        },
    )


def port_jumps(run: Mirror, plotted: str, overridden: str) -> dict[Key, Jump]:
    """They need no reading, since on a slow link the key may come before the frame does."""
    wiring = run.wiring
    jumps: dict[Key, Jump] = {Key.PLOT: Plotted(plotted)} if plotted in wiring.slots else {}
    if run.takes_commands and run.moment is None and overridden in wiring.slots:
        if (reading := run.reading(overridden)) and reading.overridden:
            jumps[Key.OVERRIDE] = Typed(f"release {overridden}", "release")
        elif wiring.ports[wiring.slots[overridden]].direction == "in":
            jumps[Key.OVERRIDE] = Typed(f"override {overridden} ")
    return jumps


def _other_end(wiring: WireIndex, port: str) -> Cell:
    ends = [f"◀ {wiring.port_label(wire.source)}" for wire in wiring.wires_into[port]]
    ends += [f"▶ {wiring.port_label(wire.sink)}" for wire in wiring.wires_from[port]]
    return f"{ends[0]} +{len(ends) - 1}" if len(ends) > 1 else "".join(ends)
