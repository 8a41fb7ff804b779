"""Runs the test models of modelica/Modelica-Compliance, and prints the counts in docs/modelica.md.

A valid model is right if it reaches its stop time, and wrong if an assertion fails. An invalid one must be refused or
fault. A crash or a hang is never as it should be.
"""

import argparse
import os
import re
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from modelica_trials import cold_cache, first_message, in_child, matches, simulate

from luncosim_core.diagnostics import FaultError, InputError
from luncosim_runtime.modelica import CompiledModel, ModelSource, compile_models

BATCH = 40
TICKS = 10
VALID, EXTERNAL, INVALID = "valid", "valid with external functions", "invalid"
# What became of a model -> its grade. Any other outcome is its own grade.
VALID_GRADES = {"ran": "right", "asserted": "WRONG"}
INVALID_GRADES = {"ran": "accepted", "asserted": "faulted"}
GOOD = {VALID: ("right",), EXTERNAL: ("right", "refused"), INVALID: ("refused", "faulted")}

Outcome = tuple[str, str]  # what became of a model, and the first message


class Case(NamedTuple):
    name: str
    kind: str
    source: ModelSource
    stop_s: float

    @property
    def chapter(self) -> str:
        return self.name.partition(".")[0]


def find_cases(suite: Path) -> list[Case]:
    cases = []
    for file in sorted(suite.rglob("*.mo")):
        text = file.read_text(encoding="utf-8")
        should_pass, stop = re.search(r"shouldPass\s*=\s*(\w+)", text), re.search(r"StopTime\s*=\s*([\d.e-]+)", text)
        if should_pass and stop:
            is_external = re.search(r'^\s*external\b(?!\s*"builtin")', text, re.MULTILINE)
            kind = INVALID if should_pass[1] == "false" else EXTERNAL if is_external else VALID
            name = ".".join(file.relative_to(suite).with_suffix("").parts)
            cases.append(Case(name, kind, ModelSource(file), float(stop[1])))
    return cases


def outcome_of(model: CompiledModel | InputError, stop_s: float) -> Outcome:
    try:
        if isinstance(model, InputError):
            raise model
        simulate(model, stop_s / TICKS, TICKS)
    except InputError as problem:
        crashed = any("the compiler crashed" in item.message for item in problem.diagnostics)
        return "crashed" if crashed else "refused", first_message(problem)
    except FaultError as problem:
        return "asserted" if problem.kind == "assertion" else "faulted", first_message(problem)
    except Exception as problem:
        return "crashed", first_message(problem)
    return "ran", ""


def run_batch(cases: Sequence[Case], report: Callable[[Outcome | None], None]) -> None:
    """None is a sign of life."""
    models = compile_models([case.source for case in cases], lambda _message: report(None))
    for case in cases:
        report(outcome_of(models[case.source], case.stop_s))


def outcomes(limit_s: float, cases: Sequence[Case]) -> list[Outcome]:
    """After a hang or a crash, the rest of the batch is halved until the model that did it is alone."""
    done: list[Outcome] = []
    try:
        for outcome in in_child(run_batch, cases, limit_s):
            done += [outcome] if outcome else []
    except (TimeoutError, ChildProcessError) as problem:
        rest = cases[len(done) :]
        if len(rest) == 1:
            return [*done, ("hung" if isinstance(problem, TimeoutError) else "crashed", str(problem))]
        cut = 1 if done else len(rest) // 2
        done += chain.from_iterable(outcomes(limit_s, part) for part in (rest[:cut], rest[cut:]) if part)
    return done


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the suite's checkout, or its ModelicaCompliance folder")
    parser.add_argument("names", nargs="*", help="only models whose names contain one of these; * is a wildcard")
    parser.add_argument("--only", choices=(VALID, INVALID))
    parser.add_argument("--verbose", action="store_true", help="also list the models that are as they should be")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--timeout", type=float, default=30, help="seconds to compile a model, and again to run it")
    options = parser.parse_intermixed_args()
    inner = options.folder / "ModelicaCompliance"
    cases = find_cases((inner if inner.is_dir() else options.folder).resolve())
    cases = [case for case in cases if matches(case.name, options.names) and options.only in (None, case.kind)]
    if not cases:
        parser.error(f"{options.folder} has no such test model")
    counts: dict[str, Counter[str]] = {kind: Counter() for kind in GOOD}
    caught: Counter[str] = Counter()
    with cold_cache(), ThreadPoolExecutor(options.jobs) as pool:
        batches = [cases[at : at + BATCH] for at in range(0, len(cases), BATCH)]
        results = chain.from_iterable(pool.map(partial(outcomes, options.timeout), batches))
        for case, (outcome, message) in zip(cases, results, strict=True):
            grade = (INVALID_GRADES if case.kind == INVALID else VALID_GRADES).get(outcome, outcome)
            counts[case.kind][grade] += 1
            caught[case.chapter] += case.kind == INVALID and grade in GOOD[INVALID]
            if options.verbose or grade not in GOOD[case.kind]:
                print(f"{case.kind.split()[0]:7} {grade:8} {case.name}  {message}".rstrip(), flush=True)
    print()
    for kind, grades in counts.items():
        if grades:
            print(f"Of {grades.total()} {kind}: {', '.join(f'{n} {grade}' for grade, n in grades.most_common())}.")
    if invalid := Counter(case.chapter for case in cases if case.kind == INVALID):
        print(f"Invalid and caught: {', '.join(f'{name} {caught[name]} of {n}' for name, n in invalid.items())}.")


if __name__ == "__main__":
    main()
