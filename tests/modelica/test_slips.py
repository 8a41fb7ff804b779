"""What would change nothing is refused, and what is like it but sound is not."""

import pytest

from modelica.bench import Bench

SOURCES = """
model Exact Real x(start = 0), n; equation der(x) = 1 + x;
  when 2 * x == 5.3 then n = 1; end when; end Exact;

model Named Real x(start = 0), n; Boolean hit = x == 5.3 and time > 1; equation der(x) = 1;
  when hit then n = 1; end when; end Named;

model Levels
  Real x(start = 0), kicked(start = 0), mode = if x > 0.2 then 2 else 0; Integer a, b, c;
equation
  der(x) = 1; der(kicked) = 0;
  when mode == 2 then a = 1; reinit(kicked, 5); end when;
  when kicked == 5 then b = 1; end when;
  when min(x, 0.3) == 0.3 then c = 1; end when;
end Levels;

model Misspelt Real x = time;
  annotation(experiment(stopTime = 100)); end Misspelt;

model Vendor Real x = time; annotation(experiment(StopTime = 2, __Tool_Method = "a", Algorithm = "b")); end Vendor;

model Records
  record Data parameter Real m = 1, c = 2, C = m * c, spare = 3, later = 4; end Data;
  model Part parameter Data d; Real y = d.C * time + (if false then d.later else 0); end Part;
  parameter Data given; Part copied(d = given), own;
end Records;
"""


@pytest.mark.parametrize(
    ("name", "message"),
    [("Exact", "with `==`"), ("Named", "with `==`"), ("Misspelt", "no setting stopTime; did you mean StopTime?")],
)
def test_refused_at_its_line(models, name, message):
    (problem,) = models[name].diagnostics
    assert message in problem.message
    assert problem.location.line == 2


def test_a_when_may_wait_for_a_level_that_is_held(models):
    bench = Bench(models["Levels"]).run(1)
    assert [bench[it] for it in "abc"] == [1, 1, 1]


def test_a_vendors_experiment_settings_are_passed_over(models):
    assert models["Vendor"].program.experiment.stop == 2


def test_a_field_that_nothing_reads_is_unused(models):
    assert models["Records"].program.unused == {"copied.d.m", "copied.d.c", "copied.d.spare", "own.d.spare"}
