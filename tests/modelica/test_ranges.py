"""The ranges of random outputs, against Python's own evaluation of the same formulas on a grid."""

import random
from itertools import product

from luncosim_runtime.modelica import ModelSource, compile_models
from luncosim_runtime.modelica.intervals import ANY
from luncosim_runtime.modelica.ranges import Output
from modelica.test_tables import KIT

GRID = [it / 2 for it in range(-9, 10)]  # each threshold, and a point between each two


def number(rng, depth):
    """As Modelica, and as Python."""
    if not depth:
        return (rng.choice(["u", "u", "v", "p", *"0123", "(-2)"]),) * 2
    if rng.random() < 0.4:
        (c, cp), (a, ap), (b, bp) = condition(rng, depth - 1), number(rng, depth - 1), number(rng, rng.randrange(depth))
        return f"(if {c} then {a} else {b})", f"({ap} if {cp} else {bp})"
    form = rng.choice(["min({}, {})", "max({}, {})", "abs({})", "({} + {})", "({} - {})", "({} * {})", "({} / (-2))"])
    return tuple(map(form.format, number(rng, depth - 1), number(rng, rng.randrange(depth))))


def condition(rng, depth, side=number):
    if depth and rng.random() < 0.7:
        form = rng.choice(["({} and {})", "({} or {})", "({} and not {})"])
        return tuple(map(form.format, condition(rng, depth - 1, side), condition(rng, depth - 1, side)))
    form = rng.choice(["({} < {})", "({} <= {})", "({} > {})", "({} >= {})"])
    return tuple(map(form.format, side(rng, depth), side(rng, 0) if side is number else (rng.randint(-3, 3),) * 2))


def ranges(folder, texts, more=""):
    outputs = "".join(f"output Real y{at} = {text};\n" for at, text in enumerate(texts))
    (folder / "M.mo").write_text(f"{KIT}model M input Real u, v; parameter Real p = 1; {outputs} {more} end M;")
    (model,) = compile_models([ModelSource(folder / "M.mo")]).values()
    return [Output(model, f"y{at}").range(lambda _: ANY, as_written=False) for at in range(len(texts))]


def taken(python, parameters=(-2.5, 0, 1)):
    function = eval(f"lambda u, v, p: {python}")
    return {function(*it) for it in product(GRID, GRID, parameters)}


def test_a_range_holds_every_value_that_its_formula_takes(tmp_path):
    rng = random.Random(1)
    texts = [number(rng, 3) for _ in range(60)]
    found = ranges(tmp_path, [it for it, _ in texts])
    for (text, python), values in zip(texts, found, strict=True):
        assert all(any(low <= it <= high for low, high in values) for it in taken(python)), text
    assert sum(it != ANY for it in found) > 15


def test_the_levels_of_an_if_on_thresholds_are_exactly_those_that_it_takes(tmp_path):
    rng, texts = random.Random(2), []
    for _ in range(30):
        (a, ap), (b, bp) = (condition(rng, 2, lambda rng, _: (rng.choice("uuv"),) * 2) for _ in range(2))
        texts.append((f"if {a} then 1 elseif {b} then 2 else 3", f"1 if {ap} else 2 if {bp} else 3"))
    found = ranges(tmp_path, [it for it, _ in texts])
    assert found == [tuple((it, it) for it in sorted(taken(python, [1]))) for _, python in texts]
    assert {len(it) for it in found} == {1, 2, 3}


def test_held_values_keep_all_that_they_could_start_with_or_come_to(tmp_path):
    more = """Integer a, b, c(start = p0), d(start = 0), e(start = 0); parameter Integer p0 = 0;
      initial equation pre(a) = 7; b = 8;
      equation when u < 0 and u > 1 then a = 1; b = 1; c = 1; end when;
      when u > 0 then d = pre(d) + 1; e = if pre(d) > 40 then 9 else 0; end when;"""
    a, b, c, d, e = ranges(tmp_path, "abcde", more)
    for values, value in ((a, 7), (b, 8), (c, -5), (d, 1000), (e, 9)):
        assert any(low <= value <= high for low, high in values)


def test_a_table_and_a_parameter_that_shapes_the_equations_bound_nothing(tmp_path):
    more = """parameter Real rows[:, :] = [0, 2; 10, 5; 20, 3]; parameter Boolean has = false; Real x;
      parameter Kit.Handle handle = Kit.Handle("NoName", "NoName", rows, 0, {2}, 1, 1, 0);
      equation if has then x = u; else x = 0; end if;"""
    assert ranges(tmp_path, ["Kit.read(handle, 1, u)", "x"], more) == [ANY, ANY]
