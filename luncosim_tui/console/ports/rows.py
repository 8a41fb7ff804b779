"""A port as a row of a table."""

from luncosim_core.readings import PortInfo
from luncosim_tui.console.run.mirror import Mirror
from luncosim_tui.console.run.wiring import Wiring
from luncosim_tui.console.text import palette
from luncosim_tui.console.text.columns import Cell, Column, share, table_row
from luncosim_tui.console.text.lines import Line
from luncosim_tui.console.text.numbers import VALUE_WIDTH, short_number, sparkline


def port_columns(width: int, name_width: int, unit_width: int) -> tuple[Column, ...]:
    name_width, unit_width = max(4, name_width), max(4, min(unit_width, 12))
    return share(
        width,
        Column("port", min(name_width, width * 2 // 5 + 3 * (width >= 40)), name_width, cut="middle"),
        Column("dir", 3, shown_from=70),
        Column("value", VALUE_WIDTH, right=True),
        Column("unit", min(unit_width, 5), unit_width if width >= 50 else 0),
        Column("trend", 5, 40, shown_from=38),
        Column("frame", 5, shown_from=110),
        Column("wired", 10, 48, shown_from=70),
    )


def port_row(run: Mirror, port: PortInfo, label: str, columns: tuple[Column, ...]) -> Line:
    samples = next((column.width for column in columns if column.title == "trend"), 0)
    broken = any(wire.problem for wire in run.wiring.wires_into[port.name])
    return table_row(
        columns,
        {
            "port": label,
            "dir": (port.direction, palette.FAINT),
            "value": ("BROKEN", palette.BAD) if broken else short_number(run.value(port.name)),
            "unit": (run.wiring.unit(port.name), palette.FAINT),
            "trend": (sparkline(run.history(port.name, samples)), palette.ACCENT),
            "frame": (port.frame, palette.FAINT),
            "wired": _other_end(run.wiring, port.name),
        },
    )


def _other_end(wiring: Wiring, port: str) -> Cell:
    ends = [f"◀ {wiring.port_label(wire.source)}" for wire in wiring.wires_into[port]]
    ends += [f"▶ {wiring.port_label(wire.sink)}" for wire in wiring.wires_from[port]]
    return f"{ends[0]} +{len(ends) - 1}" if len(ends) > 1 else "".join(ends)
