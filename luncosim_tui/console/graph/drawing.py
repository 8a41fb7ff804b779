"""The whole graph as characters. Values are left as gaps, so the drawing is made once for each width."""

from collections import defaultdict
from dataclasses import dataclass, field

from msgspec import Struct
from msgspec.structs import replace
from textual.geometry import Region

from luncosim_tui.console.graph.layers import connected_groups
from luncosim_tui.console.graph.placement import Item, place
from luncosim_tui.console.graph.routing import Jog, route
from luncosim_tui.console.run.wiring import Edge, Wiring, lead_wire, leaf_of
from luncosim_tui.console.text.lines import fit, shorten, width_of
from luncosim_tui.console.text.numbers import VALUE_WIDTH

LONGEST_TITLE = 24
NAME_WIDTHS = range(20, 5, -1)  # tried in turn until a group fits
CHANNEL_MARGIN = 3  # beside the tracks: an arrowhead at each end, and a cell of wire


class Mark(Struct, frozen=True):
    """Some characters of a node or of an edge. A struct, since a large graph makes these by the hundred thousand."""

    x: int
    text: str
    node: str = ""
    edge: Edge | None = None
    is_title: bool = False
    port: str = ""  # whose value goes here


@dataclass
class Drawing:
    rows: dict[int, list[Mark]] = field(default_factory=lambda: defaultdict(list))  # each from left to right
    boxes: dict[str, Region] = field(default_factory=dict)  # in reading order
    width: int = 0
    height: int = 0

    def add(self, y: int, mark: Mark) -> None:
        row = self.rows[y]
        same_wire = row and row[-1].edge == mark.edge and not (mark.node or row[-1].node)
        if same_wire and row[-1].x + len(row[-1].text) == mark.x:
            row[-1] = replace(row[-1], text=row[-1].text + mark.text)  # fewer marks are quicker to paint
        else:
            row.append(mark)
        self.width = max(self.width, mark.x + width_of(mark.text))
        self.height = max(self.height, y + 1)


@dataclass(frozen=True)
class Group:
    """Connected nodes, laid out in all but width."""

    columns: list[list[Item]]
    channels: list[dict[Edge, list[Jog]]]  # to the right of each column


def lay_out(wiring: Wiring) -> list[Group]:
    groups = []
    for nodes in connected_groups(wiring.kinds, wiring.bundles):
        members = set(nodes)
        columns = place(nodes, {edge: len(wires) for edge, wires in wiring.bundles.items() if edge[0] in members})
        ends = [
            {edge: (item.row_of(edge), other.row_of(edge)) for item in column for edge, other in item.right.items()}
            for column in columns
        ]
        groups.append(Group(columns, list(map(route, ends))))
    return sorted(groups, key=lambda group: not group.columns[0][0].rows)


def draw(wiring: Wiring, groups: list[Group], width: int) -> Drawing:
    """The groups side by side while they fit the width, then below one another."""
    whole = Drawing()
    x = y = 0
    for group in groups:
        part = _draw_group(wiring, group, width)
        if x + part.width > width:
            x, y = 0, whole.height
        for row, marks in part.rows.items():
            for mark in sorted(marks, key=lambda mark: mark.x):
                whole.add(y + row, replace(mark, x=x + mark.x))
        whole.boxes |= {node: box.translate((x, y)) for node, box in part.boxes.items()}
        x += part.width + 1
    return whole


def _draw_group(wiring: Wiring, group: Group, room: int) -> Drawing:
    drawing = Drawing()
    first = group.columns[0][0]
    if not first.rows:
        title = f"[{_title(wiring, first.node)}]"
        drawing.add(0, Mark(0, title, first.node, is_title=True))
        drawing.boxes[first.node] = Region(0, 0, drawing.width, 1)
        return drawing
    channel_widths = [_channel_width(channel) for channel in group.channels]
    for name_width in NAME_WIDTHS:
        widths = [max(_box_width(wiring, item, name_width) for item in column) for column in group.columns]
        if sum(widths) + sum(channel_widths) <= room:
            break
    x = 0
    for column, channel, width, channel_width in zip(
        group.columns, group.channels, widths, channel_widths, strict=True
    ):
        for item in column:
            if item.node:
                _draw_box(drawing, wiring, item, x, width)
            else:
                drawing.add(item.y, Mark(x, "─" * width, edge=next(iter(item.rows))))
        _draw_channel(drawing, column, channel, x + width, channel_width)
        x += width + channel_width
    return drawing


def _title(wiring: Wiring, node: str) -> str:
    return shorten(wiring.label(node), LONGEST_TITLE, "middle")


def _label(wiring: Wiring, edge: Edge) -> tuple[str, str]:
    """What stands before and after a bundle's value."""
    bundle = wiring.bundles[edge]
    source = lead_wire(bundle).source
    after = (shorten(wiring.unit(source), 6), f"+{len(bundle) - 1}" * (len(bundle) > 1), "↺" * (edge[0] == edge[1]))
    return leaf_of(source), "".join(f" {part}" for part in after if part) or " "


def _box_width(wiring: Wiring, item: Item, name_width: int) -> int:
    labels = [_label(wiring, edge) for edge in item.rows if edge[0] == item.node]
    rows = [min(width_of(name), name_width) + 1 + VALUE_WIDTH + width_of(after) for name, after in labels]
    return max([width_of(_title(wiring, item.node)) + 2, *rows]) + 2


def _draw_box(drawing: Drawing, wiring: Wiring, box: Item, x: int, width: int) -> None:
    node, inner = box.node, width - 2
    title = f" {_title(wiring, node)} "
    drawing.boxes[node] = Region(x, box.y, width, box.height)
    drawing.add(box.y, Mark(x, "┌", node))
    drawing.add(box.y, Mark(x + 1, title, node, is_title=True))
    drawing.add(box.y, Mark(x + 1 + width_of(title), "─" * (inner - width_of(title)) + "┐", node))
    drawing.add(box.y + box.height - 1, Mark(x, "└" + "─" * inner + "┘", node))
    leaving = {box.row_of(edge): edge for edge in box.rows if edge[0] == node}
    for y in range(box.y + 1, box.y + box.height - 1):
        edge = leaving.get(y)
        drawing.add(y, Mark(x, "┤" if edge in box.left else "│", node))
        drawing.add(y, Mark(x + width - 1, "├" if edge in box.right else "│", node))
        if edge:
            name, after = _label(wiring, edge)
            value_x = x + 1 + inner - width_of(after) - VALUE_WIDTH
            drawing.add(y, Mark(x + 1, fit(name, value_x - x - 2, "middle"), node, edge))
            drawing.add(y, Mark(value_x, " " * VALUE_WIDTH, node, edge, port=lead_wire(wiring.bundles[edge]).source))
            drawing.add(y, Mark(value_x + VALUE_WIDTH, after, node, edge))


def _channel_width(channel: dict[Edge, list[Jog]]) -> int:
    tracks = max((jog.track + 1 for jogs in channel.values() for jog in jogs), default=0)
    return tracks + CHANNEL_MARGIN if channel else 0


def _draw_channel(drawing: Drawing, column: list[Item], channel: dict[Edge, list[Jog]], x: int, width: int) -> None:
    level: dict[tuple[int, int], tuple[str, Edge]] = {}  # by row, then cell
    upright: dict[tuple[int, int], tuple[str, Edge]] = {}  # drawn over the level stretches that they cross
    for item in column:
        for edge, other in item.right.items():
            at, y = 0, item.row_of(edge)
            for jog in channel[edge]:
                track = 1 + jog.track
                level |= {(y, cell): ("─", edge) for cell in range(at, track)}
                upright |= {(row, track): ("│", edge) for row in range(min(y, jog.end), max(y, jog.end))}
                corners = "╮╰" if jog.end > y else "╯╭"
                upright[y, track], upright[jog.end, track] = (corners[0], edge), (corners[1], edge)
                at, y = track + 1, jog.end
            level |= {(y, cell): ("─", edge) for cell in range(at, width)}
            if other.node == edge[1]:
                level[y, width - 1] = ("▶", edge)
            elif item.node == edge[1]:
                level[item.row_of(edge), 0] = ("◀", edge)
    for (y, cell), (glyph, edge) in sorted((level | upright).items()):
        drawing.add(y, Mark(x + cell, glyph, edge=edge))
