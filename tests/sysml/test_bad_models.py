"""Whatever the model, what keeps a requirement from being judged is said at its line."""

import random

import pytest

from luncosim_sysml import check_sysml, tokens
from sysml.generating import model_text

JUDGED = "\nrequirement r { require constraint { a < 2 } }"


def problems(folder, text):
    (file := folder / "a.sysml").write_bytes(text.encode())
    return check_sysml([file])


def test_a_generated_model_gives_located_diagnostics_only(tmp_path):
    seeded = random.Random(1)
    found = [problem for _ in range(200) for problem in problems(tmp_path, model_text(seeded))]
    assert all(problem.line > 0 for problem in found)
    assert {"cycle", "unknown-name", "ambiguous-name"} <= {problem.code for problem in found}


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("attribute a = b; attribute b = a;" + JUDGED, "cycle"),
        ("alias a for b; alias b for a;" + JUDGED, "cycle"),
        ("attribute def A :> B; attribute def B :> A; attribute a : A;" + JUDGED, "cycle"),
        ("requirement def R { requirement inner : R; } requirement r : R;", "cycle"),
        ("attribute a = 1;\r\nattribute a = 3;" + JUDGED, "ambiguous-name"),
        ("part p;" * 40, "too-large"),
        ("/**/" * 101, "too-large"),
        ("\n" * 101, "too-large"),
    ],
)
def test_a_bad_model_is_named(tmp_path, monkeypatch, text, code):
    monkeypatch.setattr(tokens, "MAX_TOKENS", 100)
    assert {problem.code for problem in problems(tmp_path, "\ufeff" + text)} == {code}


def test_a_name_that_is_declared_twice_is_blamed_on_the_second(tmp_path):
    found = problems(tmp_path, "attribute a = 1;\nattribute a = 3;\n" + JUDGED)
    assert {problem.line for problem in found if problem.code == "ambiguous-name"} == {2}
