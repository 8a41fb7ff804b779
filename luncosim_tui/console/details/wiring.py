"""The pages of a node and of a port. Each leads to the other, so a signal can be followed through the mission."""

from functools import lru_cache, partial
from itertools import chain

from rich.segment import Segment

from luncosim_core.readings import PortInfo, WireInfo
from luncosim_tui.console.details.page import Page, Row, field_rows, fixed_row, section, text_rows
from luncosim_tui.console.ports.rows import port_columns, port_row
from luncosim_tui.console.run.mirror import Mirror
from luncosim_tui.console.run.wiring import leaf_of
from luncosim_tui.console.text import palette
from luncosim_tui.console.text.columns import Column, share, table_row
from luncosim_tui.console.text.lines import Line, width_of
from luncosim_tui.console.text.numbers import VALUE_WIDTH, number, quantity, short_number, sparkline


def node_page(run: Mirror, path: str) -> Page:
    wiring = run.wiring
    ports = sorted((wiring.ports[slot] for slot in wiring.node_slots[path]), key=lambda port: not port.declared)

    @lru_cache(maxsize=1)
    def rows(width: int) -> list[Row]:
        name_width = max((width_of(leaf_of(port.name)) for port in ports), default=0)
        columns = port_columns(width - 2, name_width, max((width_of(port.unit) for port in ports), default=0))

        def draw(port: PortInfo) -> Line:
            return [Segment(" "), *port_row(run, port, leaf_of(port.name), columns)]

        wires_in, wires_out = (list(chain(*bundles[path])) for bundles in (wiring.bundles_into, wiring.bundles_from))
        return [
            *field_rows({"Path": path, "Kind": wiring.kinds[path]}, width),
            *_wire_sections(run, {"Wires in": wires_in, "Wires out": wires_out}, width),
            *section("Ports", [Row(partial(draw, port), partial(port_page, run, port.name)) for port in ports]),
        ]

    return Page(f"Node {wiring.label(path)}", rows)


def port_page(run: Mirror, name: str) -> Page:
    wiring = run.wiring
    port = wiring.ports[wiring.slots[name]]

    def rows(width: int) -> list[Row]:
        value, history = run.value(name), run.history(name, max(1, width - 2))
        seconds = quantity(port.period * wiring.description.tick_s, "s")
        fields = {
            "Port": name,
            "Value": "-" if value is None else quantity(value, wiring.unit(port.name), 9),
            "Direction": f"{port.direction}put",
            "Unit": port.unit or "none",
            "Frame": port.frame or "not stated",
            "Period": f"{port.period} tick{'' if port.period == 1 else 's'} ({seconds})",
            "Recent": f"{number(min(history))} to {quantity(max(history), wiring.unit(port.name))}" if history else "-",
        }
        wires = {"Source": wiring.wires_into[name], "Sinks": wiring.wires_from[name]}
        return [
            *field_rows(fields, width),
            fixed_row(Segment(f" {sparkline(history)}", palette.ACCENT)),
            *(_wire_sections(run, wires, width) or text_rows("\nNot wired", width, palette.FAINT)),
        ]

    return Page(f"Port {wiring.port_label(name)}", rows)


def _wire_sections(run: Mirror, wires: dict[str, list[WireInfo]], width: int) -> list[Row]:
    """Two titled lists: the wires that come in, then those that go out. A row opens the wire's far end."""
    wiring = run.wiring
    every_wire = list(chain(*wires.values()))
    columns = share(
        width - 2,
        Column("source", 8, max((width_of(wiring.port_label(w.source)) for w in every_wire), default=0), cut="middle"),
        Column("arrow", 2),
        Column("sink", 8, max((width_of(wiring.port_label(w.sink)) for w in every_wire), default=0), cut="middle"),
        Column("value", VALUE_WIDTH, right=True),
        Column("unit", 5, 10),
    )

    def draw(wire: WireInfo) -> Line:
        cells = {
            "source": wiring.port_label(wire.source),
            "arrow": "─x" if wire.problem else "─▶",
            "sink": wiring.port_label(wire.sink),
            "value": short_number(run.value(wire.source)),
            "unit": wiring.unit(wire.source),
        }
        return [Segment(" "), *table_row(columns, cells)]

    def wire_rows(wire: WireInfo, far_end: str) -> list[Row]:
        rows = [Row(partial(draw, wire), partial(port_page, run, far_end) if far_end in wiring.slots else None)]
        if wire.problem:
            rows += text_rows(f"BROKEN: {wire.problem}", width, palette.BAD)
        elif (wire.factor, wire.offset) != (1, 0):
            scaling = f"   sink = source * {number(wire.factor, 6)} + {number(wire.offset, 6)}"
            rows.append(fixed_row(Segment(scaling, palette.FAINT)))
        return rows

    (title_in, wires_in), (title_out, wires_out) = wires.items()
    return [
        *section(title_in, [row for wire in wires_in for row in wire_rows(wire, wire.source)]),
        *section(title_out, [row for wire in wires_out for row in wire_rows(wire, wire.sink)]),
    ]
