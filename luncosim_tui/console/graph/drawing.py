"""The whole graph as characters. Values and states are left as gaps, so the drawing is made once for each width."""

from dataclasses import dataclass
from typing import NamedTuple

from textual.geometry import Offset, Region

from luncosim_tui.console.graph.canvas import Channel, Drawing, Stroke
from luncosim_tui.console.graph.health import MARKED_WIDTH
from luncosim_tui.console.graph.layers import connected_groups
from luncosim_tui.console.graph.placement import Item, place
from luncosim_tui.console.graph.routing import Jog, route
from luncosim_tui.console.graph.view import Strand, View
from luncosim_tui.console.run.wiring import ends_of, leaf_of
from luncosim_tui.console.text.lines import fit, shorten, width_of

LONGEST_TITLE = 24
NAME_WIDTHS = (20, 16, 13, 11, 9, 8, 7, 6, 14)  # tried in turn until a group fits; the last is for one that pans anyway
CHANNEL_MARGIN = 3  # beside the tracks: an arrowhead at each end, and a cell of wire
STATE_WIDTH = 8  # the longest word, between spaces
_ACAUSAL = str.maketrans("─│╮╰╯╭├┤", "═║╗╚╝╔╞╡")
_BROKEN = str.maketrans("─│▶◀", "╌╎✗✗")


@dataclass(frozen=True)
class NodeGroup:
    """Connected nodes, laid out in all but width."""

    columns: list[list[Item]]
    channels: list[dict[Strand, list[Jog]]]  # to the right of each column


class _Label(NamedTuple):
    """A row inside a box: a port's name, its value, and what stands after that."""

    row: int
    port: str
    after: str
    edge: Strand | None = None

    def width(self, longest_name: int) -> int:
        return min(width_of(leaf_of(self.port)), longest_name) + 1 + MARKED_WIDTH + width_of(self.after)


def lay_out(view: View) -> list[NodeGroup]:
    groups = []
    for nodes in connected_groups(view.boxes, (edge[:2] for edge in view.strands)):
        columns = place(nodes, {edge: len(view.strands[edge]) for node in nodes for edge in view.strands_on[node]})
        ends = [
            {edge: (item.row_of(edge), other.row_of(edge)) for item in column for edge, other in item.right.items()}
            for column in columns
        ]
        groups.append(NodeGroup(columns, list(map(route, ends))))
    return sorted(groups, key=lambda group: not group.columns[0][0].rows)


def draw(view: View, groups: list[NodeGroup], width: int) -> Drawing:
    """The groups side by side while they fit the width, then below one another."""
    drawing = Drawing()
    x = y = 0
    for group in groups:
        widths = _column_widths(view, group, width)
        whole = sum(widths) + sum(map(_channel_width, group.channels))
        if x + whole > width:
            x, y = 0, drawing.height
        _draw_group(drawing, view, group, widths, Offset(x, y))
        drawing.width = max(drawing.width, x + whole)
        x += whole + 1
    return drawing


def _column_widths(view: View, group: NodeGroup, room: int) -> list[int]:
    first = group.columns[0][0]
    if not first.rows:
        return [max(STATE_WIDTH, width_of(_title(view, first.node)) + 2)]
    room -= sum(map(_channel_width, group.channels))
    titles = [
        max((width_of(_title(view, it.node)) + 2 for it in column if it.node), default=0) for column in group.columns
    ]
    labels = [[label for item in column if item.node for label in _labels(view, item)] for column in group.columns]
    for name_width in NAME_WIDTHS:
        widths = [
            max([title, STATE_WIDTH, *(label.width(name_width) for label in its)]) + 2
            for title, its in zip(titles, labels, strict=True)
        ]
        if sum(widths) <= room:
            break
    return widths


def _draw_group(drawing: Drawing, view: View, group: NodeGroup, widths: list[int], corner: Offset) -> None:
    x, top = corner
    first = group.columns[0][0]
    if not first.rows:
        drawing.add(top, Stroke(x, f"[{_title(view, first.node)}]", first.node, role="title"))
        drawing.add(top + 1, Stroke(x, " " * widths[0], first.node, role="state"))
        drawing.boxes[first.node] = Region(x, top, widths[0], 2)
        drawing.height = max(drawing.height, top + 2)
        return
    for column, channel, width in zip(group.columns, group.channels, widths, strict=True):
        for item in column:
            if item.node:
                _draw_box(drawing, view, item, Region(x, top + item.y, width, item.height))
            else:
                edge = next(iter(item.rows))
                drawing.add(top + item.y, Stroke(x, _stroke(view, edge, "─") * width, edge=edge))
        drawn = _draw_channel(view, column, channel, Offset(x + width, top))
        rows = range(top, max(drawn.levels, default=top) + 1)  # a wire may wait on a row below every box
        drawing.channels.append((rows, drawn))
        drawing.height = max(drawing.height, rows.stop, top + column[-1].y + column[-1].height)
        x += width + _channel_width(channel)


def _title(view: View, node: str) -> str:
    return view.title(node, LONGEST_TITLE)


def _stroke(view: View, edge: Strand, glyphs: str) -> str:
    """A wire is a single line, an acausal link a double one, and either is dashed if it is broken."""
    if edge in view.broken:
        return glyphs.translate(_BROKEN)
    return glyphs.translate(_ACAUSAL) if edge.acausal else glyphs


def _labels(view: View, box: Item) -> list[_Label]:
    """The wires that leave a box. If none does, its own outputs fill the rows that the other edges give it."""
    wiring, labels = view.wiring, []
    for edge, row in box.rows.items():
        if edge.leaves(box.node):
            source, others = ends_of(view.lead(edge))[0], len(view.strands[edge]) - 1
            after = (shorten(wiring.unit(source), 6), f"+{others}" * (others > 0), "↺" * (edge.source == edge.sink))
            labels.append(_Label(row, source, " ".join(filter(None, after)), edge))
    if labels:
        return labels
    ports = (wiring.ports[slot] for slot in wiring.node_slots.get(box.node, ()))
    outputs = (port.name for port in ports if port.declared and port.direction == "out")
    return [
        _Label(row, port, shorten(wiring.unit(port), 6))
        for row, port in zip(range(1, box.height - 1), outputs, strict=False)
    ]


def _draw_box(drawing: Drawing, view: View, box: Item, area: Region) -> None:
    node, (x, top), inner, bottom = box.node, area.offset, area.width - 2, area.bottom - 1
    title = f" {_title(view, node)} "
    drawing.boxes[node] = area
    drawing.add(top, Stroke(x, "┌", node))
    drawing.add(top, Stroke(x + 1, title, node, role="title"))
    drawing.add(top, Stroke(x + 1 + width_of(title), "─" * (inner - width_of(title)) + "┐", node))
    drawing.add(bottom, Stroke(x, "└", node))
    drawing.add(bottom, Stroke(x + 1, "─" * inner, node, role="state"))
    drawing.add(bottom, Stroke(x + 1 + inner, "┘", node))
    for side, at, joint in ((box.left, x, "┤"), (box.right, area.right - 1, "├")):
        joints = {box.rows[edge]: _stroke(view, edge, joint) for edge in side if edge.acausal or edge.leaves(node)}
        for row in range(1, box.height - 1):
            drawing.add(top + row, Stroke(at, joints.get(row, "│"), node))
    for row, port, after, edge in _labels(view, box):
        y, value_x = top + row, x + 1 + inner - width_of(after) - MARKED_WIDTH
        drawing.add(y, Stroke(x + 1, fit(leaf_of(port), value_x - x - 2, "middle"), node, edge, "label"))
        drawing.add(y, Stroke(value_x, " " * MARKED_WIDTH, node, edge, "value", port))
        if after:
            drawing.add(y, Stroke(value_x + MARKED_WIDTH, after, node, edge, "label"))


def _channel_width(channel: dict[Strand, list[Jog]]) -> int:
    tracks = max((jog.track + 1 for jogs in channel.values() for jog in jogs), default=0)
    return tracks + CHANNEL_MARGIN if channel else 0


def _draw_channel(view: View, column: list[Item], jogs: dict[Strand, list[Jog]], corner: Offset) -> Channel:
    channel, top = Channel(corner.x, _channel_width(jogs)), corner.y

    def put(y: int, cell: int, glyph: str, edge: Strand) -> None:
        channel.uprights.append((range(top + y, top + y + 1), cell, glyph, edge))

    for item in column:
        for edge, other in item.right.items():
            flat, steep, forward, backward, *corners = list(_stroke(view, edge, "─│▶◀╮╰╯╭"))
            at, y = 0, item.row_of(edge)
            for jog in jogs[edge]:
                track = 1 + jog.track
                channel.levels[top + y].append((at, flat * (track - at), edge))
                channel.uprights.append((range(top + min(y, jog.end) + 1, top + max(y, jog.end)), track, steep, edge))
                first, second = corners[:2] if jog.end > y else corners[2:]
                put(y, track, first, edge)
                put(jog.end, track, second, edge)
                at, y = track + 1, jog.end
            channel.levels[top + y].append((at, flat * (channel.width - at), edge))
            if not edge.acausal and other.node == edge.sink:
                put(y, channel.width - 1, forward, edge)
            elif not edge.acausal and item.node == edge.sink:
                put(item.row_of(edge), 0, backward, edge)
    return channel
