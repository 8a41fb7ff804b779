"""What a host sees: programs, calls, host functions, errors and modules."""

import subprocess
import sys

import pytest

from luncosim_core.diagnostics import FaultError, Location
from luncosim_runtime.rhai import NOT_LITERAL, TICK_LIMITS, CallSite, Engine, RhaiError, parse, to_json


def load(source, functions=None, constants=None, **options):
    return Engine(functions or {}, TICK_LIMITS, print, **options).load(parse(source, "t.rhai"), constants or {})


def test_a_program_lists_what_preflight_needs():
    program = parse('import "m" as m;\nfn f(a) { emit("go", a); a.put([-1]); m::g() }', "t.rhai", first_line=10)
    assert program.calls == (
        CallSite("emit", 2, ("go", NOT_LITERAL), Location("t.rhai", 11, 11), False),
        CallSite("put", 1, ([-1],), Location("t.rhai", 11, 28), True),
        CallSite("m::g", 0, (), Location("t.rhai", 11, 39), False),
    )
    assert program.strings == {"m", "go"}
    assert program.functions == {("f", 1)}
    assert program.imports == (("m", Location("t.rhai", 10, 1)),)


def test_this_changes_in_place_and_arguments_do_not():
    script = load("fn tick(a) { a.push(1); this.seen = a; this.seen } fn reset() { this = #{ n: 0 }; }")
    this, argument = {}, []
    script.call("tick", [argument], this).append(2)
    assert (this, argument) == ({"seen": [1]}, [])
    script.call("reset", [], this)
    assert this == {"n": 0}


def test_pointers_take_this_and_tell_their_arities():
    source = 'fn f() {} fn f(a, b) { this.n + a + b } [|me| this.n += me, Fn("f"), f.curry(1), Fn("abs")]'
    script, this = load(source), {"n": 1}
    closure, named, curried, native = pointers = script.run()
    assert [script.pointer_arities(pointer) for pointer in pointers] == [{1}, {0, 2}, {1}, {1}]
    script.bound(closure, [2], this)()
    assert script.bound(named, [10, 20], this)() == 33
    assert script.bound(curried, [5], this)() == 9
    assert script.bound(native, [-4], this)() == 4


def test_script_comes_before_host_and_host_before_standard():
    functions = {
        ("name", 0): lambda: "host",
        ("set", 3): lambda target, key, value: "port" if type(target) is int else NotImplemented,
    }
    source = 'fn name() { "script" } const ID = 1; let m = #{}; set(m, "k", 2); [name(), ID.set("k", 1), m]'
    assert load(source, functions).run() == ["script", "port", {"k": 2}]


def test_a_host_object_is_opaque():
    class Task:
        rhai_type = "task"
        secret = 1

    task = Task()
    script = load("let a = [make()]; [a[0], type_of(a[0])]", {("make", 0): lambda: task})
    assert script.run() == [task, "task"]
    for reach in ("make().secret", 'make()["secret"]', "make().secret = 1", "for x in make() {}"):
        with pytest.raises(RhaiError):
            script.evaluate(reach)


def test_a_host_error_gets_the_place_and_stack_and_can_be_caught():
    def fail():
        raise RhaiError("no such port")

    script = load("fn inner() {\n  fail() }\nfn outer() { inner() }", {("fail", 0): fail})
    with pytest.raises(RhaiError) as raised:
        script.call("outer", [])
    assert raised.value.stack == (("inner", Location("t.rhai", 2, 3)), ("outer", Location("t.rhai", 3, 14)))
    assert str(raised.value) == "t.rhai:2:3: no such port (in inner at t.rhai:2:3, from outer at t.rhai:3:14)"
    assert script.evaluate("try { outer(); } catch (e) { return e.message; }") == "no such port"


def test_a_fault_passes_through_try():
    def fault():
        raise FaultError("solver", "/Probe", "diverged", Location())

    with pytest.raises(FaultError):
        load("try { fault(); } catch {}", {("fault", 0): fault}).run()


def test_constants_are_visible_in_functions_when_the_host_says_so():
    source = "const A = -2; const B = [1]; const C = A * 3; fn f() { [A, B, params.x] } fn g() { C }"
    script = load(source, constants={"params": {"x": 7}}, visible_constants=True)
    script.call("f", [])[1].append(0)
    assert script.call("f", []) == [-2, [1], 7]
    script.run()
    assert script.evaluate("g() + C + this.n", {"n": 1}) == -11
    with pytest.raises(RhaiError, match="variable not found: A"):
        load(source).call("f", [])


MODULES = {
    "maths": "export let n = 1; n += 1; let hidden; fn twice(x) { by(x) } private fn by(x) { x * 2 }",
    "outer": 'import "maths" as maths; fn four() { maths::twice(2) } fn int.bump() { this += 1; }',
    "cycle": 'import "cycle";',
    "broken": "\nfn f() { 1 / 0 }",
}


def run_with_modules(source):
    return load(source, resolve_module=lambda path, _: (f"{path}.rhai", MODULES[path])).run()


def test_modules_export_functions_variables_methods_and_modules():
    source = 'import "outer" as o; fn f() { o::four() } let x = 1; x.bump(); [f(), o::maths::n, x]'
    assert run_with_modules(source) == [4, 2, 2]


@pytest.mark.parametrize(
    ("source", "start"),
    [
        ('import "maths" as m; m::by(1)', "t.rhai:1:22: function not found: by"),
        ('import "maths" as m; m::hidden', "t.rhai:1:22: variable not found: hidden"),
        ('import "maths" as m; m::n = 1', "t.rhai:1:22: `n` is a constant"),
        ('{ import "maths" as m; } m::n', "t.rhai:1:26: module not found: m"),
        ('import "cycle";', "cycle.rhai:1:1: `cycle` imports itself"),
        ('import "broken" as b; b::f()', "broken.rhai:2:12: division by zero"),
    ],
)
def test_module_errors(source, start):
    with pytest.raises(RhaiError) as raised:
        run_with_modules(source)
    assert str(raised.value).startswith(start)


def test_json_is_valid_whatever_the_value_holds():
    assert to_json({"b": [float("nan"), 1e-7], "a": 'é"\x01'}) == '{"a":"é\\"\\u0001","b":[null,1e-7]}'


def test_the_language_loads_nothing_heavy():
    check = "import sys, luncosim_runtime.rhai; print({'numpy', 'pint', 'pxr'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", check], capture_output=True, text=True).stdout == "set()\n"
