"""Branches of a script that cannot run, each kind beside sound ones that look like it."""

import pytest

from judged import judged_twin, ran
from luncosim_runtime import rhai
from luncosim_runtime.policy.dead_code import dead_code
from luncosim_runtime.preflight.dead import misspelt_values
from twins import program

ON, OFF = '{ set(me, "p", 90.0); }', '{ set(me, "p", 20.0); }'
MODES = 'this.mode = "idle"; if g() { this.mode = "drive"; }'


def found(start, tick, more=""):
    text = f"fn on_start(me) {{ {start} }} fn on_tick(me) {{ let t = elapsed_seconds(); {tick} }} {more}"
    return [what for what, _ in dead_code((rhai.parse(text, "a"),))]


@pytest.mark.parametrize(
    ("start", "tick", "more", "why"),
    [
        ("", f"if t > 2.0 {OFF} else if t > 5.0 {ON}", "", "never holds"),
        ("", f"if t < 9.0 {OFF} else if t > 3.0 && t < 5.0 {ON}", "", "never holds"),
        ("", f"if t < 2.0 {{ if t > 5.0 {ON} }}", "", "never holds"),
        ("", f"if t > 2.0 {{ {OFF} return; }} if t > 5.0 {ON}", "", "never holds"),
        ("", f'if get(me, "T") > 2.0 {OFF} else if get(me, "T") > 5.0 {ON}', "", "never holds"),
        ("", f"if t > LOW {OFF} else if t > TOP {ON}", "const LOW = 2.0; const TOP = 5.0;", "never holds"),
        ("", f"if t < -1.0 {OFF} else if t < -5.0 {ON}", "", "never holds"),
        ("", f"if t > 60.0 * 2.0 {OFF} else if t > 60.0 * 5.0 {ON}", "", "never holds"),
        ("", f"if t > 2.0 {OFF} else if elapsed_seconds() > 5.0 {ON}", "", "never holds"),
        ("", f"if t > 2.0 {OFF} else if t > 5.0 && g() {ON}", "", "never holds"),
        ("", f"if t < 0.0 {ON}", "", "never holds"),
        ("", f"if t >= 0.0 {OFF} else {ON}", "", "cannot run"),
        ("", f'if abs(get(me, "T")) < -5.0 {ON}', "", "never holds"),
        ("", f'if get(me, "a") > get(me, "b") {OFF} else if get(me, "a") > get(me, "b") {ON}', "", "never holds"),
        ("", f"{OFF} return; {ON}", "", "never reached"),
        ("", f"for i in 0..3 {{ break; {ON} }}", "", "never reached"),
        ("", f"for i in 5..0 {ON}", "", "cannot run"),
        ("", f"for i in 0..3 {{ if i == 3 {ON} }}", "", "never holds"),
        ("", f"if sim_tick() % 10 == 10 {ON}", "", "never holds"),
        ('this.mode = "Drive";', 'let p = switch this.mode { "drive" => 90.0, _ => 20.0 };', "", 'only ever "Drive"'),
        ('this.mode = "idle";', f'if this.mode == "idle" {OFF} else {ON}', "", "cannot run"),
        (MODES, f'if this.mode == "drve" {ON}', "", 'only ever "drive" or "idle"'),
        (MODES, f'if this.mode != "idel" {OFF}', "", "always holds"),
        (MODES, f'let m = this.mode; if m in ["idle", "Drive"] {ON}', "", "never holds"),
        (MODES, f'if this.mod == "drive" {ON}', "", "only ever ()"),
        (MODES, f'switch this.mode {{ "idle" => {OFF}, "idle" => {ON} }}', "", "never holds"),
        (MODES, "load(this.mode);", 'fn load(m) { if m == "Drive" { 90.0 } else { 20.0 } }', "never holds"),
        ("", f'if phase(t) == "Drive" {ON}', 'fn phase(t) { if t > 2.0 { return "drive"; } "idle" }', "never holds"),
        ("", f'if MODE == "drive" {ON}', 'const MODE = "Drive";', "never holds"),
        ("", f"switch g(t) {{ 1 => {OFF}, 1 => {ON} }}", "", "never holds"),
        ("", f"switch t {{ 0..9 => {OFF}, 3..5 => {ON} }}", "", "never holds"),
        ("", f'switch get(me, "mode") {{ 1 => {ON}, _ => {OFF} }}', "", "never matches"),
        ("", f'if get(me, "on") == "1" {ON}', "", "never holds"),
        ("this.armed = false;", f"if this.armed {ON}", "", "only ever false"),
        ("this.armed = false;", f"if !this.armed {{ return; }} {ON}", "", "only ever false"),
        ("this.armed = false;", f"if g() {{ this.armd = true; }} if this.armed {ON}", "", "only ever false"),
        ("", f"if this.armed ?? false {ON}", "", "only ever ()"),
        ("this.on = 0; if g() { this.on = 1; }", f"if this.on == true {ON}", "", "never holds"),
        ("", f"let n = 0; n += 1; if n > 5 {ON}", "", "n starts from 0"),
        ("", f"let n = 0; if g() {{ n = n + 1; }} if n >= 3 && g() {ON}", "", "n starts from 0"),
        ("", f"this.n = 0; this.n += 1; if this.n == 5 {ON}", "", "this.n starts from 0"),
        ("this.n = 0;", f"let n = this.n; n += 1; if n > 5 {ON}", "", "n starts from 0"),
        ("", f"let held = 0.0; if g() {{ held += dt(); }} if held > 5.0 {ON}", "", "one tick's worth"),
        ("", f"this.t0 = t; if t - this.t0 > 5.0 {ON}", "", "this.t0 has just been set"),
        ("", f"let t0 = elapsed_seconds(); if elapsed_seconds() > t0 + 5.0 {ON}", "", "t0 has just been set"),
        ("", f"if g() {{ this.due = t + 5.0; if t >= this.due {ON} }}", "", "this.due has just been set"),
        ("", f"this.t0 = t; let held = t - this.t0; if held > 5.0 {ON}", "", "has just been set"),
        ("", f"let x = g(); this.last = x; if abs(x - this.last) > 1.0 {ON}", "", "this.last has just been set"),
        ("", f"let x = g(); this.last = x; if x != this.last {ON}", "", "this.last has just been set"),
        ("", "let m = #{Drive: 90.0}; g(m.drive ?? 20.0);", "", "which has Drive"),
        ("", 'g(LOADS["drive"] ?? 20.0);', "const LOADS = #{Drive: 90.0};", "which has Drive"),
        (MODES + "this.w = #{idle: 1, Drive: 9};", "g(this.w[this.mode] ?? 0);", "", "which has Drive"),
        ("", f'let m = #{{Drive: 90.0}}; if "drive" in m {ON}', "", "which has Drive"),
        ("this.Power = 90.0;", "g(this.power ?? 20.0);", "", "which has Power"),
        ("this.n = 0;", f"if this.n > 5 {ON}", "", "only ever 0"),
        (
            "this.step = 0;",
            f"if this.step == 0 {{ this.step = 1; }} else if this.step == 2 {ON}",
            "",
            "0 or 1",
        ),
        (MODES, f'this.mode = "idle"; if this.mode == "drive" {ON}', "", "never holds"),
    ],
)
def test_a_branch_that_cannot_run(start, tick, more, why):
    assert why in found(start, tick, more)[0]


@pytest.mark.parametrize(
    ("start", "tick", "more"),
    [
        ("", f"if t > 5.0 {ON} else if t > 2.0 {OFF}", ""),
        ("", f"let x = g(); if x < 5.0 {ON} else if x >= 5.0 {OFF} else {OFF}", ""),
        ("", f"if t < 2.0 {ON} else if t >= 2.0 && t < 5.0 {OFF} else if t >= 5.0 {ON} else {OFF}", ""),
        ("", f"if t > 2.0 && g() {OFF} else if t > 5.0 {ON}", ""),
        ("", f"if t > 2.0 {OFF} if t > 5.0 {ON}", ""),
        ("", f"if t > 5.0 {{ t -= 5.0; if t < 1.0 {ON} }}", ""),
        ("", f"if t > 5.0 {{ let t = g(); if t < 1.0 {ON} }}", ""),
        ("", f"t -= 5.0; if t < 0.0 {ON}", ""),
        ("", f'if get(me, "p") > 5.0 {{ {OFF} if get(me, "p") < 1.0 {ON} }}', ""),
        ("", f'let p = get(me, "p"); {OFF} if p > 5.0 {OFF} else if get(me, "p") > 9.0 {ON}', ""),
        ("", "if t < 5.0 { wait_until(|me| elapsed_seconds() > 9.0) }", ""),
        ("", f"if g() > 2.0 {OFF} else if g() > 5.0 {ON}", ""),
        ("", f"let n = 0; while n < 9 {{ n += 1; if n > 5 {ON} }}", ""),
        ("", f"let hot = false; for x in g() {{ if x > 1 {{ hot = true; }} }} if hot {ON}", ""),
        ("", f"let n = 0; let f = || n += 9; f.call(); if n > 5 {ON}", ""),
        ("", f"for i in 0..3 {{ if i == 2 {ON} else if i == 0 {OFF} }}", ""),
        ("", f"if sim_tick() % 10 == 9 {ON}", ""),
        (MODES, f'switch this.mode {{ "idle" => {OFF}, "drive" => {ON}, _ => {OFF} }}', ""),
        (MODES, f'switch this.mode {{ "idle" if t > 1.0 => {OFF}, "idle" => {ON} }}', ""),
        (MODES, f'if this.mode == "idle" {{ return; }} if this.mode == "drive" {{ return; }} {OFF}', ""),
        (
            MODES,
            f'if this.mode == "idle" {{ this.step(); if this.mode == "x" {ON} }}',
            'fn step() { this.mode = "x"; }',
        ),
        (MODES, f'if this.mode == "safe" {ON}', "fn on_event(me, e) { this.mode = e.name; }"),
        (MODES, f'this[g()] = "safe"; if this.mode == "safe" {ON}', ""),
        (MODES, f'this.mode.make_upper(); if this.mode == "IDLE" {ON}', ""),
        (MODES, f'this.enter("safe"); if this.mode == "safe" {ON}', "fn enter(m) { this.mode = m; }"),
        ("", f'if MODE == "worst" {ON} else {OFF}', 'const MODE = "nominal";'),
        ("", f"if WORST {ON} else {OFF}", "const WORST = false;"),
        ("this.worst = WORST;", f"if this.worst {ON} else {OFF}", "const WORST = false;"),
        ("", f'let mode = "eco"; switch mode {{ "eco" => {OFF}, "full" => {ON} }}', ""),
        ("", 'load("eco");', 'fn load(m) { if m == "full" { 90.0 } else { 20.0 } }'),
        ("this.debug = false;", "if this.debug { print(t); }", ""),
        ("this.duty = 0.5;", "if this.duty > 1.0 { this.duty = 1.0; }", ""),
        ("", "let duty = 0.5; if duty > 1.0 { duty = 1.0; } print(duty);", ""),
        ("", f"if this.begun != true {{ this.begun = true; {ON} }}", ""),
        ("", f"if this.n == () {{ this.n = 0; }} this.n += 1; if this.n > 5 {ON}", ""),
        ("", f'if get(me, "mode") == 1 {ON}', ""),
        ("", f"let n = 0; if g() {{ n += 1; }} if n > 0 {ON}", ""),
        ("", "let p = 0.0; if g() { p += 3.0; } if g() { p += 2.0; } if p > 9.0 { p = 9.0; } print(p);", ""),
        ("", "let n = 0; for x in g() { n += 1; } if n > 5 { g(); }", ""),
        ("this.n = 0;", f"if g() {{ this.n = 0; }} this.n += 1; if this.n > 5 {ON}", ""),
        ("this.s = 0.0;", f"if g() {{ this.s += dt(); }} else {{ this.s = 0.0; }} if this.s > 5.0 {ON}", ""),
        ("", f"if g() {{ this.t0 = t; }} if t - this.t0 > 5.0 {ON}", ""),
        ("", f"if t - this.t0 > 5.0 {ON} this.t0 = t;", ""),
        ("", f"let x = g(); let before = this.last; this.last = x; if x != before {ON}", ""),
        ("", "let t0 = t; wait_until(|me| elapsed_seconds() - t0 > 5.0)", ""),
        ("", "let m = #{drive: 90.0}; g(m.drive, m.idle ?? 20.0);", ""),
        ("", "let m = #{T: 90.0}; m.t = 1.0; g(m.t ?? 20.0);", ""),
        ("", f'switch get(me, "mode") {{ 1.0 => {ON}, 2..5 => {OFF} }}', ""),
    ],
)
def test_one_that_can(start, tick, more):
    assert found(start, tick, more) == []


@pytest.mark.parametrize(("first", "second", "status"), [(0.2, 0.5, "inconclusive"), (0.5, 0.2, "pass")])
def test_it_keeps_a_run_from_passing(tmp_path, first, second, status):
    arms = (f'if t > {time} {{ set(find("/A"), "u", {time}); }}' for time in (first, second))
    script = f"fn on_tick(me) {{ let t = elapsed_seconds(); {' else '.join(arms)} }}"
    files = {"T.mo": "model T input Real u = 0; output Real x = u; end T;", "p.rhai": script}
    text = program("A", "T.mo") + program("P", "p.rhai")
    assert ran(judged_twin(tmp_path, text, files, "s.x <= 2", "port: /A.x", 1)).status == status


@pytest.mark.parametrize(("port", "status"), [("/A.x", "inconclusive"), ("/B.y", "pass")])
def test_it_says_nothing_of_what_no_script_can_change(tmp_path, port, status):
    script = 'fn on_tick(me) { let a = find("/A"); set(a, "u", 1.0); if elapsed_seconds() < 0.0 { set(a, "u", 9.0); } }'
    files = {"T.mo": "model T input Real u = 0; output Real x = u; end T;", "p.rhai": script}
    files["U.mo"] = "model U output Real y = time; end U;"
    text = program("A", "T.mo") + program("B", "U.mo") + program("P", "p.rhai")
    assert ran(judged_twin(tmp_path, text, files, "s.x <= 2", f"port: {port}", 1)).status == status


@pytest.mark.parametrize(
    ("value", "heard", "count"),
    [
        ('"Drive"', 'if e.name == "m" && e.value == "drive" { g(); }', 1),
        ('if g() { "Drive" } else { "idle" }', 'switch e.value { "drive" => g(), "idle" => g() }', 1),
        ('"Drive"', 'this.mode = e.value; if this.mode == "drive" { g(); }', 1),
        ('"drive"', 'if e.value == "drive" || e.value == "safe" { g(); }', 0),
    ],
)
def test_a_value_that_is_nearly_emitted(value, heard, count):
    script = rhai.parse(f'fn on_tick(me) {{ emit("m", {value}); }} fn on_event(me, e) {{ {heard} }}', "a")
    assert len(list(misspelt_values([(script,)]))) == count


@pytest.mark.parametrize(("last", "status"), [("0.0", "pass"), ("9.0", "inconclusive")])
def test_a_shift_may_end_with_its_case(tmp_path, last, status):
    script = f'fn on_tick(me) {{ set(find("/A"), "u", if elapsed_seconds() < 1.0 {{ 1.0 }} else {{ {last} }}); }}'
    files = {"T.mo": "model T input Real u = 0; output Real x = u; end T;", "p.rhai": script}
    text = program("A", "T.mo") + program("P", "p.rhai")
    assert ran(judged_twin(tmp_path, text, files, "s.x <= 2", "port: /A.x", 1)).status == status
