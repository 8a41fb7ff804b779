"""The drawing is read back as a person would read it: by following lines from box to box."""

from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from textual.geometry import Region

from console.fake_run import describe
from luncosim_core.readings import LinkInfo, NetworkInfo, PortInfo, WireInfo
from luncosim_tui.console.graph.drawing import draw, lay_out
from luncosim_tui.console.graph.explorer import Explorer
from luncosim_tui.console.graph.health import Health
from luncosim_tui.console.graph.layers import assign_layers
from luncosim_tui.console.graph.neighbours import neighbour_lines
from luncosim_tui.console.graph.pane import GraphPane
from luncosim_tui.console.graph.viewport import reveal, window_lines
from luncosim_tui.console.run.mirror import Mirror
from luncosim_tui.console.run.wiring import WireIndex
from luncosim_tui.console.terminal.abilities import Abilities

NODES = [f"/N{at}" for at in range(9)]
NESTED = ["/M/A", "/M/A/X", "/M/A/Y", "/M/A/Y/Z", "/M/B/X", "/M/B/Y", "/M/C", "/M/Net/P", "/D"]


def pairs(nodes, most):
    return st.lists(st.tuples(st.sampled_from(nodes), st.sampled_from(nodes)), max_size=most)


edge_lists = pairs(NODES, 24)
LEFT, RIGHT, UP, DOWN = (-1, 0), (1, 0), (0, -1), (0, 1)
TURNS = {
    "╮": {RIGHT: DOWN, UP: LEFT},
    "╯": {RIGHT: UP, DOWN: LEFT},
    "╭": {LEFT: DOWN, UP: RIGHT},
    "╰": {LEFT: UP, DOWN: RIGHT},
}


def mirror_of(edges, links=(), nodes=NODES, broken=()):
    wires = [
        WireInfo(f"{source}.out{at}", f"{sink}.in{at}", problem="it is cut" * (at in broken))
        for at, (source, sink) in enumerate(edges)
    ]
    ports = [PortInfo(name, "out") for wire in wires for name in (wire.source, wire.sink)]
    members = sorted({node for link in links for node in link})
    network = NetworkInfo("/M/Net", members, [LinkInfo(f"{a}.p{at}", f"{b}.n") for at, (a, b) in enumerate(links)])
    run = Mirror()
    run.wiring = WireIndex(replace(describe(ports, wires, nodes), networks=[network]))
    return run


def texts(lines):
    return ["".join(segment.text for segment in line) for line in lines]


def follow_link(picture, x, y):
    """The cell of the joint at which this double line ends."""
    heading = RIGHT
    while True:
        x, y = x + heading[0], y + heading[1]
        glyph = picture[y][x]
        if glyph == "╡":
            return x, y
        if glyph in "╗╝╔╚":
            heading = TURNS[glyph.translate(str.maketrans("╗╝╔╚", "╮╯╭╰"))][heading]
        else:
            assert glyph in ("║" if heading in (UP, DOWN) else "═║│"), "\n".join(picture)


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
            assert glyph in ("│" if heading in (UP, DOWN) else "─│║"), "\n".join(picture)


@settings(max_examples=100)
@given(edge_lists, pairs(NODES, 6), st.integers(40, 200))
def test_following_the_lines_gives_back_exactly_the_graph(edges, links, width):
    run = mirror_of(edges, links)
    explorer = Explorer(run.wiring)
    drawing = draw(explorer.view, lay_out(explorer.view), width)
    everything = Region(0, 0, drawing.width, drawing.height)
    lines = texts(window_lines(explorer, Health(run, explorer.view), drawing, everything, set()))
    picture = [line.ljust(drawing.width) for line in lines]

    def boxes_at(cell):
        return [name for name, box in drawing.boxes.items() if box.contains(*cell)]

    found, linked = [], []
    for node, box in drawing.boxes.items():
        assert node[1:] in picture[box.y][box.x : box.right]
        assert not any(box.overlaps(other) for name, other in drawing.boxes.items() if name != node)
        for y in box.line_range:
            found += [(node, node)] * picture[y][box.x : box.right].count("↺")
            for x, glyph, heading in ((box.x, "┤", LEFT), (box.right - 1, "├", RIGHT)):
                if picture[y][x] == glyph:
                    found += [(node, sink) for sink in boxes_at(follow(picture, x, y, heading))]
            if picture[y][box.right - 1] == "╞":
                linked += [tuple(sorted((node, far))) for far in boxes_at(follow_link(picture, box.right - 1, y))]
    assert sorted(drawing.boxes) == NODES
    assert sorted(found) == sorted(set(edges))
    assert sorted(linked) == sorted({tuple(sorted(link)) for link in links if link[0] != link[1]})


@given(edge_lists)
def test_without_feedback_every_wire_runs_to_the_right(edges):
    forward = {(max(edge), min(edge)): 1 for edge in edges if edge[0] != edge[1]}
    layers = assign_layers(NODES, forward)
    assert all(layers[source] < layers[sink] for source, sink in forward)


@given(edge_lists, st.permutations(NODES))
def test_panning_always_shows_the_selected_node(edges, visits):
    view = Explorer(mirror_of(edges).wiring).view
    drawing, window = draw(view, lay_out(view), 36), Region(0, 0, 36, 8)
    for node in visits:
        window = reveal(window, drawing, node)
        assert window.contains_region(Region(*drawing.boxes[node].offset, 4, 1))


@given(edge_lists, st.integers(4, 12))
def test_the_small_view_accounts_for_every_wire_of_its_node(edges, height):
    run = mirror_of(edges)
    explorer = Explorer(run.wiring)
    explorer.select("/N0")
    lines = texts(neighbour_lines(explorer, Health(run, explorer.view), 38, height))
    counted = 0
    for words in map(str.split, filter(None, lines)):
        if words[-1] == "wires" and words[1].isdigit():
            counted += int(words[1])
        elif words[0][0] in "╭├╰":
            counted += 1 + sum(int(word) for word in words if word.startswith("+"))
    assert len(lines) <= height
    assert counted == sum(edge.count("/N0") for edge in edges)


@given(pairs(NESTED, 16), pairs(NESTED, 4))
def test_every_wire_and_link_can_be_selected_from_both_of_its_ends(edges, links):
    explorer = Explorer(mirror_of(edges, links, NESTED).wiring)
    for node in NESTED:
        explorer.select(node)
        visited = []
        while explorer.step_tie(1) or explorer.tie:
            visited.append(explorer.tie)
        assert len(set(visited)) == len(visited) == sum(node in pair for pair in edges + links)


@given(pairs(NODES, 10), pairs(NODES, 2), st.sampled_from(["upstream", "downstream"]))
def test_a_trace_is_the_transitive_closure(edges, links, way):
    steps = {edge if way == "downstream" else edge[::-1] for edge in edges} | {*links, *(it[::-1] for it in links)}
    reached = {"/N0"}
    for _ in NODES:
        reached |= {end for start, end in steps if start in reached}
    explorer = Explorer(mirror_of(edges, links).wiring)
    explorer.select("/N0")
    explorer.toggle_scope(way)
    assert set(explorer.view.boxes) == reached


PRESSES = [*"zZnudbeEwhljk", "end", "escape", "/x", "/M/A", "/"]


@settings(max_examples=80, deadline=None)
@given(
    pairs(NESTED, 14),
    pairs(NESTED, 3),
    st.sets(st.integers(0, 13), max_size=3),
    st.lists(st.tuples(st.sampled_from(PRESSES), st.sampled_from([(27, 7), (36, 10), (78, 20), None])), max_size=25),
)
def test_any_keys_leave_a_selection_that_opens(edges, links, broken, presses):
    pane = GraphPane(mirror_of(edges, links, NESTED, broken), Abilities(), lambda _: None)
    pane.body(78, 20)
    for press, size in presses:
        if press.startswith("/"):
            pane.set_filter(press[1:])
        elif offer := next((offer for offer in pane.offers() if press in offer.key.presses), None):
            offer.act(press)
        if size:  # a burst of keys has no paint between them
            assert len(pane.body(*size)) <= size[1]
            assert pane.note()
        assert all(row.draw() is not None for row in pane.page()().rows(78))


def test_nodes_with_one_name_are_told_apart():
    wiring = WireIndex(describe([], nodes=["/M/Left/Motor", "/M/Right/Motor", "/M/Battery"]))
    assert [wiring.label(path) for path in wiring.kinds] == ["Left/Motor", "Right/Motor", "Battery"]
