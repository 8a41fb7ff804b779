"""Whatever a script does, it stops within its budget and reaches nothing of Python."""

import builtins
import keyword
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from luncosim_runtime.rhai import TICK_LIMITS, Engine, LimitError, RhaiError, parse, to_debug
from luncosim_runtime.rhai.support import GLOBALS
from luncosim_runtime.rhai.syntax.lexer import KEYWORDS
from rhai.test_cases import CASES

OPERATIONS = 20_000
LIMITS = replace(TICK_LIMITS, operations=OPERATIONS)


def load(source, functions=None):
    return Engine(functions or {}, LIMITS, lambda _: None).load(parse(source, "t.rhai"))


# Each runs `@` without end, and tries to survive whatever stops it.
ENDLESS = [
    "loop { @ }",
    "while { @; true } {}",
    "do { try { @ } catch { continue; } } until false;",
    "for i in 0..9223372036854775807 { try { @ } catch {} }",
    "let again; again = || { try { @ } catch {} call(again); call(again); }; call(again);",
]
WRAPPERS = [
    "try { @ } catch { }",
    "try { throw 1; } catch { @ }",
    "[1].map(|x| { @ });",
    "[2, 1].sort(|x, y| { @; 0 });",
    "#{ f: || { @ } }.f();",
    "apply(|| { @ });",
    "switch 1 { 1 if ({ @; true }) => 0 }",
    "let text = `${ @ }`;",
    "let found = () ?? { @ };",
    'is_def_var("x"); @',
]


@settings(max_examples=150)
@given(st.sampled_from(ENDLESS), st.lists(st.sampled_from(WRAPPERS), max_size=2), st.integers(0, 2))
def test_an_endless_hook_stops_within_its_budget(endless, wrappers, position):
    body = "beat()"
    for pattern in (*wrappers[:position], endless, *wrappers[position:]):
        body = pattern.replace("@", f"{{ {body} }}")
    beats = []

    def beat():
        beats.append(None)
        assert len(beats) <= OPERATIONS  # fails the test, where a missing check would hang it

    functions = {("beat", 0): beat, ("apply", 1): lambda pointer: script.bound(pointer, [])()}
    script = load(f"fn hook() {{ {body} }} fn well() {{ 1 }}", functions)
    with pytest.raises(LimitError) as raised:
        script.call("hook", [])
    assert beats
    assert raised.value.location.line == 1
    assert script.call("well", []) == 1


PIECES = [re.findall(r"\w+|\s+|.", case["source"]) for case in CASES]


@settings(max_examples=30)
@given(st.randoms(use_true_random=True))
def test_an_edited_script_runs_or_is_a_located_error(random):
    """Random text seldom parses, so this starts from scripts that do."""
    for pieces in random.sample(PIECES, 40):
        edited = list(pieces)
        for _ in range(random.randint(1, 2)):
            at = random.randrange(len(edited))
            edited[at] = random.choice(["", *random.choice([pieces, random.choice(PIECES)])])
        try:
            to_debug(load("".join(edited)).run())
        except RhaiError as error:
            assert error.location.line >= 1, "".join(edited)


def test_no_name_of_python_or_of_the_compiled_code_is_in_reach():
    engine = Engine({}, LIMITS, print)
    names = {*dir(builtins), *keyword.kwlist, *GLOBALS, "meter", "scope", "main", "invoke", "look_up", "t1", "v1"}
    for name in sorted(filter(str.isidentifier, names - KEYWORDS)):
        if not any(engine.knows(name, arity) for arity in range(4)):
            for use in (name, f"{name}(1)", f'Fn("{name}").call(1)', f'eval("{name}")', f"{name}::x"):
                with pytest.raises(RhaiError):
                    load(f"let a = 1 + 1; let b = {use};").run()


class Secret:
    text = "hidden"

    def reveal(self):
        return self.text


@pytest.mark.parametrize("value", ["secret()", "(|| 1)", "(0..1)", "'c'", '"s"', "[1]", '"s".chars()'])
def test_a_value_shows_none_of_its_python_attributes(value):
    for name in ("text", "reveal", "__class__", "__dict__", "bodies", "captured", "items", "stop", "copy", "format"):
        for use in (f"x.{name}", f"x.{name}()", f'x["{name}"]', f"x.{name} = 1"):
            with pytest.raises(RhaiError):
                load(f"let x = {value}; {use}", {("secret", 0): Secret}).run()


def test_a_host_object_prints_as_opaque():
    assert load("`${secret()} ${[secret()]}`", {("secret", 0): Secret}).run() == "<opaque> [<opaque>]"
