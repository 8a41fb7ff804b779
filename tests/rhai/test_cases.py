"""Whole scripts, with the output that the reference engine gives."""

import json
from pathlib import Path

import pytest

from luncosim_runtime.rhai import NO_LIMITS, TICK_LIMITS, Engine, RhaiError, parse

CASES = [json.loads(line) for line in Path(__file__).with_name("cases.jsonl").read_text(encoding="utf-8").splitlines()]


@pytest.mark.parametrize("limits", [NO_LIMITS, TICK_LIMITS], ids=["plain", "tick"])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_script_prints_what_the_reference_prints(case, limits):
    lines, failed_at = [], None
    try:
        Engine({}, limits, lines.append).load(parse(case["source"], "case.rhai")).run()
    except RhaiError as error:
        failed_at = (error.location.file, error.location.line)
    assert "".join(f"{line}\n" for line in lines) == case["stdout"]
    assert failed_at == (("case.rhai", 1) if case["fails"] else None)
