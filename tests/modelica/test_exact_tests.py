"""`==` and `<>` on a value that moves, beside the tests that are sound."""

from modelica.bench import compile_texts

HEAD = """model M input Real mode = 0; parameter Real p = 2;
  Real x(start = 1, fixed = true), v(start = 2, fixed = true);
  Real twin = x, flag = if x > 2 then 1 else 0; discrete Real held(start = 0, fixed = true);
  function unit input Real a; output Real b; algorithm b := if a == 0 then 0 else 1; end unit;
  function over input Real a; output Real b; algorithm b := 1 / a; end over;
  equation der(x) = 1; der(v) = -v; when x > 3 then held = if v == 1 then 1 else 2; end when; public"""
WRONG = [
    "if time == 3.3 then 100 else 0", "if x == 300 then 1 else 0", "if x <> p then 1 else 0",
    "if twin == v then 1 else 0",
    "if noEvent(2 * x == 5) then 1 else 0", "if mod(time, 10) == 5 then 1 else 0", "if x == 7 then 0 else 1 / (3 + x)",
    "if x > 1 and sin(time) == 1 then 1 else 0", "if x == mode + 4 then 1 else 0", "if abs(v - 9) == 0 then 1 else 0",
    "if delay(x, 1) == 8 then 1 else 0", "if sin(time) == 0 then 1 else 0", "if mod(time, 10) == 0 then 1 else 0",
]  # fmt: skip
SOUND = [
    "if p == 2 then x else v", "if mode == 1 then x else v", "if flag == 1 then x else v", "if held <> 2 then x else v",
    "unit(x - 11)", "if min(x, 2) == 2 then 1 else 0", "if floor(time) == 3 then 1 else 0",
    "if time == 0 then 0 else 1",
    "if v == 0 then 0 else x / v", "if v <> 0 then v / abs(v) else 0", "if v == 0 then 0 else over(v)",
    "if x == 2 * v then x else (x - 2 * v) / log(x / (2 * v))", "if x == 0 and v == 0 then 0 else x / sqrt(x^2 + v^2)",
]  # fmt: skip


def test_each_wrong_line_is_named_and_no_sound_one():
    cases = WRONG + SOUND
    lines = (f"Real y{at} = {it};" for at, it in enumerate(cases))
    model = compile_texts("\n".join([" ".join(HEAD.split()), *lines, "end M;"]))["M"]
    assert not isinstance(model, Exception), model
    assert sorted(it.line for it in model.unit_errors) == list(range(2, len(WRONG) + 2))
    assert list(model.program.exact_inputs) == ["mode"]
