"""Scripts that keep the wrong reading, read the wrong part, open their own window, or slip in a module."""

import pytest

from judged import judged_twin, ran, verified
from luncosim_runtime import rhai
from luncosim_runtime.policy.dead_code import dead_code
from twins import MANIFEST, program, ticking, write_twin

CASE = '[[verification.cases]]\nname = "Q::C"\nscene = "scene.usda"\nscript = "p.rhai"\nverdict_channel = "V"\n'
HUMP, FALL, DIP = "280 + 20 * sin(time * 1.57)", "300 - 10 * time", "300 - 20 * sin(time * 1.57)"
READ = 'get(find("/A"), "T")'


def says(row, why):
    assert (row.status, why in row.reason) == ("inconclusive" if why else "pass", True), row.reason


def plate(name, course):
    ports = 'input Real f = 0; output Real z = f; output Real T(unit = "K");'
    model = f"model {name} {ports} equation T = {course}; end {name};"
    return {f"{name}.mo": model}


def scripted(folder, files, script, requirement="requirement <R> r { doc /* Cool. */ }"):
    model = f"package Q {{ private import SI::*; {requirement} verification def C {{ objective {{ verify r; }} }} }}"
    scene = ticking(0.1) + "".join(program(it[0], it) for it in files) + program("P", "p.rhai")
    script = script.replace("CHECK(", "report_verdict([").replace(")END", '], "t", "V")')
    clock = "case: Clock\nverifies: [Z]\nscene: scene.usda\nuntil: 2.5\n"
    clock += "criteria: {Z: t >= 1 K}\nmeasures: {t: {port: /A.T}}"
    files = {**files, "q.sysml": model + " package Y { requirement <Z> z; }", "c.verify.yaml": clock}
    return verified(write_twin(folder, scene, {**files, "twin.toml": MANIFEST + CASE, "p.rhai": script}))


BEST, LAST = "only the best reading counts", "holds only the last reading"


@pytest.mark.parametrize(
    ("course", "update", "check", "why"),
    [
        (HUMP, "let peak = max(0.0, x);", 't_max(peak, 291.0, "a")', LAST),
        (HUMP, "let peak = x.max(0.0);", 't_max(peak, 291.0, "a")', LAST),
        (HUMP, "let peak = max(0.0, x);", 't_max(peak, 305.0, "a")', ""),
        (HUMP, "this.k = min(this.k, x);", 't_max(this.k, 291.0, "a")', BEST),
        (HUMP, "if this.k > x { this.k = x; }", 't_true(this.k < 291.0, "a")', BEST),
        (FALL, "this.k = min(this.k, x);", 't_max(this.k, 291.0, "a")', BEST),
        (DIP, "this.k = max(this.k, x);", 't_true(this.k > 291.0, "a")', BEST),
        (FALL, "this.k = min(this.k, x);", 't_true(this.k < 291.0, "a")', ""),
        (HUMP, "this.k = max(this.k, x);", 't_range(this.k, 291.0, 305.0, "a")', ""),
        (HUMP, "if elapsed_seconds() > 1.0 { this.k = min(this.k, x); }", 't_max(this.k, 291.0, "a")', ""),
    ],
)
def test_a_check_of_an_extreme_is_of_the_worst_reading(tmp_path, course, update, check, why):
    script = f"""fn on_start(me) {{ this.k = {"1e9" if "max(this" not in update else "0.0"}; this.done = false; }}
      fn on_tick(me) {{ if this.done {{ return; }} let x = {READ}; {update}
        if elapsed_seconds() >= 2.0 {{ this.done = true; CHECK({check})END; }} }}"""
    says(scripted(tmp_path, plate("A", course), script), why)


@pytest.mark.parametrize(("part", "why"), [("b", "it reads /A.T for"), ("a", "")])
def test_the_part_has_the_port_that_is_read_on_another(tmp_path, part, why):
    requirement = f"""part def U {{ attribute heat :> ISQ::thermodynamicTemperature; }} part a : U; part b : U;
      requirement <R> r {{ subject s : U; require constraint {{ s.heat <= 305 [K] }} }} satisfy r by {part};"""
    script = f'fn task(me) {{ seq([wait(2.0), once(|me| CHECK(t_max({READ}, 305.0, "a"))END)]) }}'
    files = plate("A", HUMP) | plate("B", "30 + " + HUMP)
    says(scripted(tmp_path, files, script, requirement), why)


def flag(value):
    return f'once(|me| set(find("/A"), "f", {value}))'


POLL = flag(f"if {READ} < 290.0 {{ 1.0 }} else {{ 0.0 }}")
EDGES = f"wait_until(|me| {READ} < 290.0), {flag(1.0)}, wait_until(|me| {READ} > 290.0), {flag(0.0)}"


@pytest.mark.parametrize(
    ("task", "is_foregone"),
    [
        (f"forever(seq([{POLL}, wait(0.1)]))", True),
        (f"forever(seq([{EDGES}]))", True),
        (f"seq([{EDGES}])", True),
        (f"seq([{POLL}, wait(0.5), {flag(0.0)}])", False),
        (f"seq([{flag(1.0)}, wait(0.5), {flag(0.0)}])", False),
    ],
)
def test_a_task_that_opens_the_window_by_the_measured_port(tmp_path, task, is_foregone):
    scene = ticking(0.1) + program("A", "A.mo") + program("P", "p.rhai")
    files = {**plate("A", HUMP), "p.rhai": f"fn task(me) {{ {task} }}"}
    row = ran(judged_twin(tmp_path, scene, files, "s.x <= 297 [K]", "port: /A.T, while: /A.f", 2))
    says(row, "/A.f (p.rhai:1)" * is_foregone)


@pytest.mark.parametrize(
    "body",
    [
        "x.abs(); x",
        "let ok = x < 9.0; ok = x > 2.0; ok",
        "let n = 0; n += 1; n > 5",
        "let loads = #{Drive: 9.0}; loads.drive ?? x",
    ],
)
def test_a_modules_slips_count_where_its_function_can_be_called(body):
    module = rhai.parse(f"fn work(x) {{ {body} }}", "m.rhai")
    caller, other = (
        rhai.parse(f'import "m" as m; fn on_tick(me) {{ {it} }}', "p.rhai") for it in ("m::work(1.0);", "")
    )
    assert {at.file for _, at in dead_code((caller, module))} == {"m.rhai"}
    assert not dead_code((other, module))


@pytest.mark.parametrize(
    ("step", "why"),
    [
        ('set(find("/B"), "g", 1.0)', ""),
        ('print("done")', ""),
        ('set(find("/A"), "f", 1.0)', "is still in wait(5)"),
        ('set(find("/A"), ["f"][0], 1.0)', "is still in wait(5)"),
        ('emit("go")', "is still in wait(5)"),
    ],
)
def test_a_step_that_is_yet_to_come_counts_if_it_could_matter(tmp_path, step, why):
    scene = ticking(0.1) + program("A", "A.mo", "float inputs:f = 2") + program("B", "B.mo") + program("P", "p.rhai")
    files = plate("A", "280 + f + min(time, 0.5)") | {"p.rhai": f"fn task(me) {{ seq([wait(5), once(|me| {step})]) }}"}
    files["B.mo"] = "model B input Real g = 0; output Real w = g; end B;"
    says(ran(judged_twin(tmp_path, scene, files, "s.x <= 297 [K]", "port: /A.T", 2)), why)


ELSE_IF = "if x < this.lo {{ this.lo = x; }} else if x > this.{} {{ this.hi = x; }}".format
ARMED = "if elapsed_seconds() > 1.8 { this.hi = max(this.hi, x); }"


@pytest.mark.parametrize(
    ("course", "update", "limit", "why"),
    [
        (HUMP, ELSE_IF("lo"), 291, LAST),
        (HUMP + " - 0.2 * time", ELSE_IF("lo"), 291, LAST),
        (HUMP, ELSE_IF("hi"), 305, ""),
        (HUMP, ARMED, 291, ""),
    ],
)
def test_a_peak_behind_an_else_keeps_the_worst(tmp_path, course, update, limit, why):
    script = f"""fn on_start(me) {{ this.hi = 0.0; this.lo = 1000.0; }} fn on_tick(me) {{ let x = {READ}; {update} }}
      fn task(me) {{ seq([wait(2.0), once(|me| CHECK(t_max(this.hi, {limit}.0, "a"))END)]) }}"""
    says(scripted(tmp_path, plate("A", course), script), why)


@pytest.mark.parametrize(
    ("test", "why"),
    [
        ("this.hot - this.cool <= 0.7", "a negative time"),
        ("this.span < 0.7", "a negative time"),
        ("this.cool - this.hot <= 0.7", ""),
        ("this.hot - this.cool < 0.0 && this.hot > 0.2", ""),
        ("abs(this.hot - this.cool) <= 0.7", ""),
    ],
)
def test_a_deadline_is_not_met_by_a_negative_time(tmp_path, test, why):
    script = f"""fn on_start(me) {{ this.hot = 0.0; this.cool = 0.0; this.span = 0.0; }}
      fn on_tick(me) {{ if this.hot == 0.0 && {READ} > 295.0 {{ this.hot = elapsed_seconds(); }} }}
      fn task(me) {{ seq([wait(1.0),
        once(|me| {{ this.cool = elapsed_seconds(); this.span = this.hot - elapsed_seconds(); }}),
        wait(0.2), once(|me| {{ print(this.span + this.cool); CHECK(t_true({test}, "a"))END }})]) }}"""
    says(scripted(tmp_path, plate("A", HUMP), script), why)
