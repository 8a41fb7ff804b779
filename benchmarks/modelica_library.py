"""Runs Modelica examples, compares them with reference results, and prints the counts in docs/modelica.md.

The references are laid out as in modelica/MAP-LIB_ReferenceResults. An example's folder holds NAME.csv,
comparisonSignals.txt and creation.txt. For a model outside the standard library, creation.txt also has a line
modelFile="...", with the path from that folder.
"""

import argparse
import csv
import math
import os
import random
import re
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from modelica_trials import TOLERANCE, cold_cache, first_message, in_child, matches, simulate
from numpy.typing import NDArray

from luncosim_core.diagnostics import FaultError, InputError
from luncosim_runtime.modelica import CompiledModel, ModelSource, compile_models

AGREES_BELOW = 2e-3  # of a signal's scale
FEWEST_TICKS = 250
SHIFT = 2e-5  # of the run's length: how far apart in time two solvers may put an event
# A signal's scale is its range. These keep a constant's rounding, or the noise around a zero, from being the scale.
LEAST_SHARE_OF_SIZE = 1e-2
LEAST_SCALE = 1e-4
WRAP, MOST_WRAPS = 0.9, 0.05  # of the scale, and of the rows
TIGHTEST_TOLERANCE = 1e-12
SETTING = re.compile(r'^(\w+) *= *"?([^"\n]*?)"? *(?://.*)?$', re.MULTILINE)

Series = NDArray[np.float64]


class Example(NamedTuple):
    name: str
    source: ModelSource
    result: Path
    interval: Fraction  # between the reference's rows, in seconds; 0 if that is not recorded
    tolerance: float


class Grade(NamedTuple):
    word: str
    detail: str = ""
    compared: int = 0
    uncompared: tuple[str, ...] = ()
    error: float = 0.0


def find_examples(library: Path, references: Path) -> list[Example]:
    examples = []
    for creation in references.rglob("creation.txt"):
        settings = dict(SETTING.findall(creation.read_text("utf-8", "replace")))
        folder = creation.parent
        parts = folder.relative_to(references).parts
        if "modelFile" in settings:
            file, class_name = (folder / settings["modelFile"]).resolve(), settings["modelName"]
        elif parts[0] == "Modelica":
            file, class_name = file_of(library, parts), ".".join(parts)
        else:
            continue
        source = ModelSource(file, (library,), class_name)
        interval = Fraction(settings.get("Interval", 0)).limit_denominator(10**15)
        tolerance = max(min(float(settings.get("Tolerance", TOLERANCE)), TOLERANCE), TIGHTEST_TOLERANCE)
        examples.append(Example(".".join(parts), source, folder / f"{folder.name}.csv", interval, tolerance))
    return sorted(examples, key=lambda example: example.name)


def file_of(library: Path, parts: tuple[str, ...]) -> Path:
    """The innermost file that can hold the class."""
    for depth in range(len(parts), 1, -1):
        path = library.joinpath(*parts[:depth])
        for file in path.with_suffix(".mo"), path / "package.mo":
            if file.is_file():
                return file
    return library / parts[0] / "package.mo"


def read_reference(result: Path) -> tuple[Series, dict[str, Series]]:
    """The times, and the signals that are to be compared."""
    with result.open(encoding="utf-8-sig") as lines:
        names = [name.replace(" ", "") for name in next(csv.reader(lines))]
        times, *columns = np.loadtxt(lines, delimiter=",", ndmin=2, usecols=range(len(list(filter(None, names))))).T
    wanted = result.with_name("comparisonSignals.txt").read_text("utf-8-sig").replace(" ", "").split()
    return times, {name: column for name, column in zip(names[1:], columns, strict=False) if name in wanted}


def choose_ticks(length_s: float, interval: Fraction) -> tuple[float, int]:
    """The tick and how many. Ticks end on the reference's rows, so nothing is lost to interpolation.

    The stride has no round factor: a round tick would meet a periodic signal at one phase, often its switching instant.
    """
    rows = math.ceil(length_s / interval * (1 - 1e-6)) - 1  # not the last, which has only one side of an event
    stride = next(n for n in range(max(rows // FEWEST_TICKS, 1), 0, -1) if math.gcd(n, 30) == 1)
    return float(stride * interval), rows // stride


def errors(times: Series, values: Series, known_times: Series, known: Series) -> Series:
    """How far each value is outside all that the reference takes within SHIFT of its time, as a share of the scale."""
    shift = SHIFT * known_times[-1]
    before, after = np.interp(times - shift, known_times, known), np.interp(times + shift, known_times, known)
    low, high = np.minimum(before, after), np.maximum(before, after)
    firsts, lasts = np.searchsorted(known_times, times - shift), np.searchsorted(known_times, times + shift, "right")
    for at in np.flatnonzero(lasts > firsts):
        near = known[firsts[at] : lasts[at]]
        low[at], high[at] = min(low[at], near.min()), max(high[at], near.max())
    scale = max(np.ptp(known), LEAST_SHARE_OF_SIZE * np.abs(known).max(), LEAST_SCALE)
    outside = np.abs(values - np.clip(values, low, high))
    # Where it jumps between two rows with no event, as an angle does when it wraps, rounding decides those rows.
    wraps = np.flatnonzero((np.abs(np.diff(known)) > WRAP * scale) & (np.diff(known_times) > shift))
    for row in wraps if len(wraps) < MOST_WRAPS * len(known) and len(np.unique(known)) > FEWEST_TICKS // 10 else ():
        outside[(times > known_times[row] - shift) & (times < known_times[row + 1] + shift)] = 0
    return np.where(np.isnan(outside), np.inf, outside / scale)


def compare(model: CompiledModel, example: Example) -> Grade:
    known_times, signals = read_reference(example.result)
    known_times = known_times - known_times[0]  # a run counts from the StartTime
    tick_s, ticks = choose_ticks(known_times[-1], example.interval or Fraction(known_times[-1]) / FEWEST_TICKS)
    times = np.arange(ticks + 1, dtype=np.float64) * tick_s
    ours = simulate(model, tick_s, ticks, example.tolerance)
    constants = {name: it.default for name, it in model.variables.items() if it.role == "parameter"}
    for name, value in (constants | dict(model.structural)).items():
        if name in signals and value is not None:
            ours[name] = np.full(len(times), value)
    found = {name: errors(times, ours[name], known_times, known) for name, known in signals.items() if name in ours}
    uncompared = tuple(name for name in signals if name not in ours)
    if not found:
        return Grade("not compared", "no reference signal is a port", 0, uncompared)
    worst = max(found, key=lambda name: found[name].max())
    at, error = found[worst].argmax(), found[worst].max()
    if error < AGREES_BELOW:
        return Grade("agree", f"error {error:.0e}", len(found), uncompared, error)
    off = np.array(list(found.values())) >= AGREES_BELOW
    detail = (
        f"error {error:.1e}: {worst} is {ours[worst][at]:.6g} at {times[at]:.6g} s, "
        f"not {np.interp(times[at], known_times, signals[worst]):.6g} (range {np.ptp(signals[worst]):.3g}); "
        f"{off.any(1).sum()} signals are off, at {off.any(0).sum()} of {len(times)} times, "
        f"from {times[off.any(0).argmax()]:.6g} s"
    )
    return Grade("DISAGREES", detail, len(found), uncompared, error)


def run_example(example: Example, report: Callable[[Grade | None], None]) -> None:
    """None says that the model is compiled."""
    try:
        model = compile_models([example.source])[example.source]
        if isinstance(model, InputError):
            raise model
        report(None)
        report(compare(model, example))
    except InputError as problem:
        report(Grade("refused", first_message(problem)))
    except FaultError as problem:
        report(Grade("faults", first_message(problem)))
    except Exception as problem:
        report(Grade("crashes", first_message(problem)))


def timed_grade(limit_s: float, example: Example) -> tuple[Grade, float, float]:
    """With the seconds spent compiling and running."""
    marks, grade = [time.perf_counter()], None
    try:
        for grade in in_child(run_example, example, limit_s):  # noqa: B007 (the last report is the grade)
            marks.append(time.perf_counter())
    except (TimeoutError, ChildProcessError) as problem:
        stage = "running" if marks[1:] else "compiling"
        grade = Grade("too slow" if isinstance(problem, TimeoutError) else "crashes", f"{stage}: {problem}")
        marks.append(time.perf_counter())
    assert grade is not None
    return grade, marks[1] - marks[0], marks[-1] - marks[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path, help="the folder that holds Modelica, ModelicaServices and Complex.mo")
    parser.add_argument("references", type=Path, help="reference results for that version")
    parser.add_argument("names", nargs="*", help="only examples whose names contain one of these; * is a wildcard")
    amount = parser.add_mutually_exclusive_group()
    amount.add_argument("--draw", type=int, help="how many to draw at random; 100 unless names are given")
    amount.add_argument("--all", action="store_true")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--list", action="store_true", help="name the examples, and run none")
    parser.add_argument("--verbose", action="store_true", help="name the signals that could not be compared")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--timeout", type=float, default=120, help="seconds to compile a model, and again to run it")
    options = parser.parse_intermixed_args()
    known = find_examples(options.library.resolve(), options.references.resolve())
    pool = [example for example in known if example.result.is_file()]
    count = options.draw or (len(pool) if options.all or options.names else 100)
    drawn = random.Random(options.seed).sample(pool, min(count, len(pool)))
    examples = [example for example in pool if example in drawn and matches(example.name, options.names)]
    if not examples:
        parser.error(f"{options.references} has a result for no such example")
    if options.list:
        print(*(example.name for example in examples), sep="\n")
        return
    print("grade        compile     run  signals  example")
    grades = []
    with cold_cache(), ThreadPoolExecutor(options.jobs) as threads:
        results = threads.map(partial(timed_grade, options.timeout), examples)
        for example, (grade, compile_s, run_s) in zip(examples, results, strict=True):
            grades.append(grade)
            signals = f"{grade.compared}/{grade.compared + len(grade.uncompared)}" if grade.compared else ""
            line = f"{grade.word:12} {compile_s:5.1f} s {run_s:5.1f} s {signals:>8}  {example.name}  {grade.detail}"
            left_out = f"; not compared: {' '.join(grade.uncompared)}" if options.verbose and grade.uncompared else ""
            print(line + left_out, flush=True)
    counts = Counter(grade.word for grade in grades)
    print(f"\nOf {len(grades)} examples: {', '.join(f'{n} {word}' for word, n in counts.most_common())}.")
    print(f"The folder has a result for {len(pool)} of its {len(known)} examples.")
    uncompared = [name for grade in grades for name in grade.uncompared]
    print(
        f"{sum(grade.compared for grade in grades)} signals were compared. {len(uncompared)} are not ports, "
        f"{sum('der(' in name for name in uncompared)} of them derivatives. "
        f"The largest error that agrees is {max((it.error for it in grades if it.word == 'agree'), default=0):.0e}."
    )


if __name__ == "__main__":
    main()
