"""Every modifier takes effect, however it is spelt, or is refused at its line."""

import random

import pytest

from luncosim_core.diagnostics import InputError
from modelica.bench import Bench, compile_texts

PARTS = """
  model Cell parameter Real c = 1, d = 2; Real x(start = 3); equation der(x) = 0; end Cell;
  model Big extends Cell; parameter Real e = 9; end Big;
  model Pack replaceable Cell cell(d = 7); end Pack;
  model Held replaceable Cell cell(c = 4) constrainedby Cell(d = 7); end Held;
  model Open replaceable model Kind = Cell; Kind cell; end Open;
  model Store Real q; equation der(q) = 0; end Store;
  type Level = Real(start = 288);"""
CONSTANTS = "package Q constant Real k = 1; end Q;"
# Declarations, an expression, and its value.
RIGHT = [
    ("Pack p(cell.c = 5, cell.x.start = 77);", "p.cell.c + p.cell.d + p.cell.x", 89),
    ("Pack p[2](each cell.c = 5);", "p[2].cell.c", 5),
    ("Pack p[2](cell.c = {5, 6});", "p[2].cell.c", 6),
    ("extends Pack(cell.c = 5);", "cell.c", 5),
    ('Pack p(cell.c = 5 "é", // à\n cell(d = 6));', "p.cell.c * p.cell.d", 30),
    ("Pack p(redeclare Big cell(x.start = 8));", "p.cell.x + p.cell.d", 15),
    ("Held h;", "h.cell.c + h.cell.d", 11),
    ("replaceable Cell r(c = 4) constrainedby Cell(c = 6, x.start = 1);", "r.c + r.x", 5),
    ("parameter Real c = 50; model Wing = Cell(d = c); Wing w, v(d = 1), u[2];", "w.d + v.d + u[2].d", 101),
    ("model G outer Real m; end G; model S inner Real m = 3 + time; G g; end S; S s;", "s.g.m", 3),
    ("model G outer parameter Level m; end G; inner parameter Level m = 4; G g;", "g.m", 4),
    ("model G outer Integer m; end G; inner parameter Integer m = 4; G g;", "g.m", 4),
    ('function f input Real a, b; output Real c; external "builtin" c = atan2(b, a); end f;', "f(1 + time, 0)", 0),
    ("Store s; Real a(start = 40) = -s.q;", "s.q", -40),
    ("Cell k; Real a(start = 40) = k.x;", "k.x", 40),
    ("Cell k; Level a = k.x;", "k.x", 3),
    (CONSTANTS + "package A = Q(k = 2); package B = A(k = 3);", "B.k", 3),
    (CONSTANTS + "model U replaceable package P = Q; Real z = P.k; end U; U u(P(k = 3));", "u.z", 3),
    ("Open o(redeclare model Kind = Big(d = 8));", "o.cell.d + o.cell.e", 17),
    ("Held h(redeclare Big cell);", "h.cell.c + h.cell.d", 8),
    ("parameter Real c = 50; model Wing = Cell(final d = c); Wing w;", "w.d", 50),
    ("record R Real a = 1, b = 2 * a; end R; model U parameter R r(a = 5); end U; U u(r = R(a = 3));", "u.r.b", 6),
    ("model G outer Real m[2]; end G; inner Real m[2] = {3, 4}; G g;", "g.m[2]", 4),
]
REFUSED = [
    "Pack p(cell(cc = 5));",
    "Pack p(cell.cc = 5);",
    "Pack p(cell.x.strat = 5);",
    "Pack p(cell.c = 5, cell(c = 6));",
    "Pack p[2](cell.c = {5, 6, 7});",
    "model Wing = Cell(final d = 1); Wing w(d = 2);",
    "extends Pack(cel.c = 5);",
]


def compiled(bodies):
    texts = (f"model M{at}{PARTS}\n{body}\nend M{at};" for at, body in enumerate(bodies))
    return list(compile_texts("\n\n".join(texts)).values())


def test_modifiers_take_effect():
    models = compiled(f"{declarations} output Real y = {expression};" for declarations, expression, _ in RIGHT)
    found = [str(model) if isinstance(model, InputError) else Bench(model)["y"] for model in models]
    assert found == [value for *_, value in RIGHT]


def test_one_that_cannot_take_effect_is_refused():
    for body, model in zip(REFUSED, compiled(REFUSED), strict=True):
        assert isinstance(model, InputError), body
        assert model.diagnostics[0].line == 9, (body, model)


def test_lines_stay_where_they_were():
    (model,) = compiled(["Pack p(cell.c = 5,\n cell.d = 1 +\n 2);\nReal z = nosuch;"])
    assert model.diagnostics[0].line == 12


def test_every_spelling_gives_one_answer():
    """Three values reach one cell, each by a way of its own, while decoys wait at the levels that it overrides."""
    draw = random.Random(1)
    values = {("c",): 4, ("d",): 20, ("x", "start"): 300}

    def spelt(path, value):
        if len(path) == 1:
            return f"{path[0]} = {value}"
        return draw.choice(["{}.{}", "{}({})"]).format(path[0], spelt(path[1:], value))

    def body():
        # Outermost first: the path from each place to the cell.
        places = [("pack", "cell"), ("pack", "cell"), ("cell",), (), (), (), ()]
        lists = [[] for _ in places]
        for path, value in draw.sample(list(values.items()), 3):
            winner = draw.randrange(len(places))
            for at in range(winner, len(places)):
                if at == winner or draw.random() < 0.4:
                    lists[at].append(spelt((*places[at], *path), value if at == winner else -at))
        top, extension, pack, own, constraint, short, base = (", ".join(it) for it in lists)
        kind = draw.choice([f"model Kind = Sub({short});", f"model Kind extends Sub({short}); end Kind;"])
        cell = f"replaceable Kind cell({own}) constrainedby Cell({constraint});"
        if draw.random() < 0.5:
            cell, redeclared = f"replaceable Cell cell(c = -9) constrainedby Cell({constraint});", f"Kind cell({own})"
            cell = f"model Frame {cell} end Frame; model Holder extends Frame(redeclare {redeclared}); end Holder;"
        else:
            cell = f"model Holder {cell} end Holder;"
        bus = f"model Bare Holder pack({pack}); end Bare; model Bus extends Bare({extension}); end Bus;"
        return f"model Sub extends Cell({base}); end Sub; {kind} {cell} {bus} Bus b({top});"

    bodies = [body() for _ in range(60)]
    models = compiled(f"{it} Real y = b.pack.cell.c + b.pack.cell.d + b.pack.cell.x;" for it in bodies)
    for text, model in zip(bodies, models, strict=True):
        assert Bench(model)["y"] == pytest.approx(324), text
