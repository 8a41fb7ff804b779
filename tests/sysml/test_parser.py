import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from luncosim_sysml import check_sysml, parse_text
from luncosim_sysml.elements import Constant, Operation

TOUR = (Path(__file__).parent / "tour.sysml").read_text(encoding="utf-8")


def grouped(expression):
    if isinstance(expression, Operation):
        return f"({' '.join((expression.operator, *map(grouped, expression.operands)))})"
    return f"{expression.value:g}" if isinstance(expression, Constant) else str(expression)


def test_the_tour_parses_into_elements():
    root, problems = parse_text(TOUR, "tour.sysml")
    assert problems == []
    light = next(element for element in root.walk() if element.short_name == "R.1")
    assert (light.qualified_name, light.doc, light.at.line) == ("Hauler Tour::light", "Stay light.", 55)
    assert [member.role for member in light.members] == ["subject", "actor", "frame", "assume", "require"]
    trace = next(element for element in root.walk() if element.kind == "dependency")
    assert list(map(str, trace.metadata + trace.sources + trace.targets)) == [
        "refinement",
        "light",
        "Hauler",
        "Vehicle",
    ]


def test_kerml_has_its_own_keywords():
    text = """package K { class part specializes Base::Anything disjoint from B { feature state : Real[0..1]; }
        assoc struct L { end feature a; } connector c from a to b; binding a = b; inv false { 1 > 2 }
        specialization S subclassifier part :> B; function F { in x; return : Real; x + 1 } }"""
    root, problems = parse_text(text, "k.kerml")
    assert problems == []
    assert [element.kind for element in root.members[0].members][:4] == ["class", "struct", "connector", "binding"]


@pytest.mark.parametrize(
    ("text", "tree"),
    [
        ("a - b - c * d", "(- (- a b) (* c d))"),
        ("-2 ** 3 ^ 2", "(** (- 2) (^ 3 2))"),
        ("a or b and not c implies d", "(implies (or a (and b (not c))) d)"),
        ("a < b == c xor d", "(xor (== (< a b) c) d)"),
        ("1 / 2 [m/s**2] + x.y", "(+ (/ 1 ([ 2 (/ m (** s 2)))) x.y)"),
        ("if a ? 1..2 else P::b", "(if a (.. 1 2) P::b)"),
    ],
)
def test_precedence(text, tree):
    root, problems = parse_text(f"constraint c {{ {text} }}", "a.sysml")
    assert (problems, grouped(root.members[0].result)) == ([], tree)


def test_every_error_is_reported_and_the_rest_is_read():
    text = """package P {
        attribute a : Real
        attribute b = 1 +;
        part def 3 { attribute c = ; }
        requirement r { require constraint { a < } }
        constraint k { a < b; b < a }
        part p { require constraint { true } }
        attribute state;
        part last;
    }
    }
    /* open"""
    root, problems = parse_text(text, "a.sysml")
    assert [problem.line for problem in problems] == [2, 3, 4, 4, 5, 6, 7, 8, 11, 12]
    assert all("; " in problem.message for problem in problems)
    assert root.members[0].members[-1].name == "last"


@pytest.mark.parametrize("opener", ["part p {", "(", "- ", "a[", "f(", "a->f { ", "if ", "2 ** "])
def test_deep_nesting_is_refused(opener):
    _, problems = parse_text(("" if "part" in opener else "attribute a = ") + opener * 5000, "a.sysml")
    assert [problem.code for problem in problems] == ["too-deep"]


PIECES = re.findall(r"\s+|\w+|.", TOUR)


@settings(max_examples=200)
@given(st.lists(st.tuples(st.integers(0, len(PIECES) - 1), st.sampled_from(["", *sorted(set(PIECES))])), max_size=3))
def test_damage_gives_located_diagnostics_only(tmp_path_factory, edits):
    pieces = list(PIECES)
    for index, piece in edits:
        pieces[index] = piece
    file = tmp_path_factory.getbasetemp() / "damaged.sysml"
    file.write_text("".join(pieces), encoding="utf-8")
    assert all(found.file == str(file) and found.line > 0 for found in check_sysml([file]))
