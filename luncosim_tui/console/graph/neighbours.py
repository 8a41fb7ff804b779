"""One node between its sources and its sinks: the graph for a small pane."""

from rich.segment import Segment

from luncosim_core.readings import WireInfo
from luncosim_tui.console.run.mirror import Mirror
from luncosim_tui.console.run.wiring import lead_wire, leaf_of, prim_of
from luncosim_tui.console.text import palette
from luncosim_tui.console.text.columns import Cell, Column, share, table_row
from luncosim_tui.console.text.lines import Line, shorten, width_of
from luncosim_tui.console.text.numbers import VALUE_WIDTH, short_number

Bundle = list[WireInfo]


def neighbour_lines(run: Mirror, node: str, width: int, height: int) -> list[Line]:
    wiring = run.wiring
    sources, sinks = _unbundle(wiring.bundles_into[node], wiring.bundles_from[node], height - 1)
    rows_in = min(len(sources), max((height - 1) // 2, height - 1 - len(sinks)))
    rows_out = min(len(sinks), height - 1 - rows_in)
    far_in = [wiring.label(prim_of(bundle[0].source)) for bundle in sources]
    far_out = [wiring.label(prim_of(bundle[0].sink)) for bundle in sinks]
    leads = [lead_wire(bundle).source for bundle in sources + sinks]
    columns = share(
        width - 3,
        Column("node", 4, max(map(width_of, far_in + far_out), default=0), cut="middle"),
        Column("port", 5, max(map(width_of, map(_port_text, sources + sinks)), default=0), cut="middle"),
        Column("value", VALUE_WIDTH, right=True),
        Column("unit", min(5, max((width_of(wiring.unit(port)) for port in leads), default=0)), shown_from=30),
    )

    def side(bundles: list[Bundle], names: list[str], rows: int) -> list[Line]:
        shown = rows if rows == len(bundles) else max(0, rows - 1)
        lines = [table_row(columns, _cells(run, bundles[at], names[at])) for at in range(shown)]
        hidden = sum(map(len, bundles[shown:]))
        return [*lines, [Segment(f"{hidden} more wires", palette.FAINT)]][:rows]

    def joint(glyphs: str) -> Segment:
        return Segment(glyphs, palette.ACCENT)

    title = Segment(f" {shorten(wiring.label(node), width - 14, 'middle')} ", palette.FOCUSED)
    kind = Segment(f" {wiring.kinds[node]}{'' if sources or sinks else ', no wires'}", palette.FAINT)
    return [
        *([joint("├─ " if at else "╭─ "), *line] for at, line in enumerate(side(sources, far_in, rows_in))),
        [joint("▼" if sources else ""), title, kind],
        *(
            [joint("╰▶ " if at == rows_out - 1 else "├▶ "), *line]
            for at, line in enumerate(side(sinks, far_out, rows_out))
        ),
    ]


def _unbundle(sources: list[Bundle], sinks: list[Bundle], rows: int) -> tuple[list[Bundle], list[Bundle]]:
    """Give parallel wires rows of their own, while there are rows to spare."""
    spare = rows - len(sources) - len(sinks)
    sides: tuple[list[Bundle], list[Bundle]] = ([], [])
    for side, bundles in zip(sides, (sources, sinks), strict=True):
        for bundle in bundles:
            alone = max(0, min(spare, len(bundle) - 1))
            spare -= alone
            side += [*([wire] for wire in bundle[:alone]), bundle[alone:]]
    return sides


def _port_text(bundle: Bundle) -> str:
    return leaf_of(lead_wire(bundle).source) + (f" +{len(bundle) - 1}" if len(bundle) > 1 else "")


def _cells(run: Mirror, bundle: Bundle, far_node: str) -> dict[str, Cell]:
    wire = lead_wire(bundle)
    return {
        "node": (far_node, palette.STRONG),
        "port": _port_text(bundle),
        "value": ("BROKEN", palette.BAD) if wire.problem else short_number(run.value(wire.source)),
        "unit": (run.wiring.unit(wire.source), palette.FAINT),
    }
