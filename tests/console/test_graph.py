"""The drawing is read back as a person would read it: by following lines from box to box."""

from hypothesis import given, settings
from hypothesis import strategies as st
from textual.geometry import Region

from console.fake_run import describe
from luncosim_core.readings import PortInfo, WireInfo
from luncosim_tui.console.graph.drawing import draw, lay_out
from luncosim_tui.console.graph.layers import assign_layers
from luncosim_tui.console.graph.neighbours import neighbour_lines
from luncosim_tui.console.graph.viewport import reveal, window_lines
from luncosim_tui.console.run.mirror import Mirror
from luncosim_tui.console.run.wiring import Wiring

NODES = [f"/N{at}" for at in range(9)]
edge_lists = st.lists(st.tuples(st.sampled_from(NODES), st.sampled_from(NODES)), max_size=24)
LEFT, RIGHT, UP, DOWN = (-1, 0), (1, 0), (0, -1), (0, 1)
TURNS = {
    "╮": {RIGHT: DOWN, UP: LEFT},
    "╯": {RIGHT: UP, DOWN: LEFT},
    "╭": {LEFT: DOWN, UP: RIGHT},
    "╰": {LEFT: UP, DOWN: RIGHT},
}


def mirror_of(edges):
    wires = [WireInfo(f"{source}.out{at}", f"{sink}.in{at}") for at, (source, sink) in enumerate(edges)]
    ports = [PortInfo(name, "out") for wire in wires for name in (wire.source, wire.sink)]
    run = Mirror()
    run.wiring = Wiring(describe(ports, wires, NODES))
    return run


def texts(lines):
    return ["".join(segment.text for segment in line) for line in lines]


def follow(picture, x, y, heading):
    """The cell that the arrow at the end of this line points to."""
    while True:
        x, y = x + heading[0], y + heading[1]
        glyph = picture[y][x]
        if glyph == {RIGHT: "▶", LEFT: "◀"}.get(heading):
            return x + heading[0], y
        if glyph in TURNS:
            heading = TURNS[glyph][heading]
        else:
            assert glyph in ("│" if heading in (UP, DOWN) else "─│"), "\n".join(picture)


@settings(max_examples=150)
@given(edge_lists, st.integers(40, 200))
def test_following_the_lines_gives_back_exactly_the_graph(edges, width):
    run = mirror_of(edges)
    drawing = draw(run.wiring, lay_out(run.wiring), width)
    picture = texts(window_lines(run, drawing, Region(0, 0, drawing.width, drawing.height), "", ()))
    found = []
    for node, box in drawing.boxes.items():
        assert node[1:] in picture[box.y][box.x : box.right]
        assert not any(box.overlaps(other) for name, other in drawing.boxes.items() if name != node)
        for y in box.line_range:
            found += [(node, node)] * picture[y][box.x : box.right].count("↺")
            for x, glyph, heading in ((box.x, "┤", LEFT), (box.right - 1, "├", RIGHT)):
                if picture[y][x] == glyph:
                    end = follow(picture, x, y, heading)
                    found += [(node, sink) for sink, other in drawing.boxes.items() if other.contains(*end)]
    assert sorted(drawing.boxes) == NODES
    assert sorted(found) == sorted(set(edges))


@given(edge_lists)
def test_without_feedback_every_wire_runs_to_the_right(edges):
    forward = {(max(edge), min(edge)): 1 for edge in edges if edge[0] != edge[1]}
    layers = assign_layers(NODES, forward)
    assert all(layers[source] < layers[sink] for source, sink in forward)


@given(edge_lists, st.permutations(NODES))
def test_panning_always_shows_the_selected_node(edges, visits):
    wiring = mirror_of(edges).wiring
    drawing, window = draw(wiring, lay_out(wiring), 36), Region(0, 0, 36, 8)
    for node in visits:
        window = reveal(window, drawing, node)
        assert window.contains_region(Region(*drawing.boxes[node].offset, 4, 1))


@given(edge_lists, st.integers(4, 12))
def test_the_small_view_accounts_for_every_wire_of_its_node(edges, height):
    lines = texts(neighbour_lines(mirror_of(edges), "/N0", 38, height))
    counted = 0
    for words in map(str.split, lines):
        if words[-1] == "wires" and words[1].isdigit():
            counted += int(words[1])
        elif words[0][0] in "╭├╰":
            counted += 1 + sum(int(word) for word in words if word.startswith("+"))
    assert len(lines) <= height
    assert counted == sum(edge.count("/N0") for edge in edges)


def test_nodes_with_one_name_are_told_apart():
    wiring = Wiring(describe([], nodes=["/M/Left/Motor", "/M/Right/Motor", "/M/Battery"]))
    assert [wiring.label(path) for path in wiring.kinds] == ["Left/Motor", "Right/Motor", "Battery"]
