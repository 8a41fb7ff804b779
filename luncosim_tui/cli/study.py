"""The `study` command."""

import math
import os
import signal
import sys
from argparse import Namespace
from contextlib import closing
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from luncosim_core.diagnostics import Diagnostic, InputError, Location, error
from luncosim_core.launch import Launch
from luncosim_core.registry import start_run
from luncosim_core.studies import StudyReport, Trial
from luncosim_runtime.control.jobs.headless import open_run, to_end
from luncosim_runtime.control.jobs.scene_tests import to_case_end
from luncosim_runtime.study.local import LocalWorkers
from luncosim_runtime.study.pass_rates import fingerprint, keep_rates
from luncosim_runtime.study.preparation import Study, located, prepare
from luncosim_runtime.study.runner import StudyRunner
from luncosim_runtime.study.workers import Workers
from luncosim_runtime.verification import ScriptedCase
from luncosim_tui.cli.commands import exit_code
from luncosim_tui.cli.live import prepare_terminal, show_run
from luncosim_tui.cli.output import Output, shortened
from luncosim_tui.cli.study_summary import duration, summary

_PROGRESS_EVERY_S = 0.25
_INTERRUPTED = 130
_ENDINGS = (".html", ".csv")
_IMPRINT_WITHIN = 4096


def study(options: Namespace, launch: Launch, output: Output) -> int:
    if options.console or options.open is not None:
        prepare_terminal("leave out --console, or use --run N in place of --open N")
    prepared = prepare(Path(options.file), launch, output.progress)
    if options.out and options.run is None:
        _check_out(Path(options.out), prepared, opening=options.open is not None)
    if options.open is not None:
        return _fly(prepared, _trial(prepared, options.open, options, output), options, output)
    if options.run is not None:
        return _repeat(prepared, _trial(prepared, options.run, options, output), options, output)
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sources = fingerprint(prepared)
        with closing(_start(prepared, options)) as running:
            return _see_through(prepared, sources, running, options, output)
    finally:
        signal.signal(signal.SIGTERM, before)


def _see_through(
    prepared: Study, sources: dict[str, str], running: StudyRunner, options: Namespace, output: Output
) -> int:
    try:
        if options.console:
            _browse(prepared, running, options, output)
        else:
            _follow(running, output)
    except KeyboardInterrupt:
        pass  # what has run is still reported
    running.stop()
    running.wait(0)
    report = running.latest()
    keep_rates(prepared, sources, running.outside(), report)
    report = replace(report, diagnostics=[*report.diagnostics, *_too_few_runs(report, options.fail_under)])
    output.reply(report, summary(report))
    sys.stdout.flush()
    output.diagnostics(report.diagnostics)
    if options.out:
        from luncosim_tui.reports.study import write_study

        as_typed = replace(report, file=shortened(options.file))  # the page is passed on to other machines
        write_study(Path(options.out), as_typed, running.rows, _loading_options(options))
        output.say(f"wrote {shortened(options.out)}", sys.stderr)
    return _exit_code(report, options.fail_under, asked_for_timing=bool(prepared.file.timing))


def _loading_options(options: Namespace) -> list[str]:
    libraries = [f"--library={shortened(folder)}" for folder in options.libraries]
    return [*libraries, *(f"--allow={code}" for code in options.allow), *["--trust"] * options.trust]


def _check_out(out: Path, prepared: Study, *, opening: bool) -> None:
    """Before the runs, which may take hours. A Twin's sources include tables, so there only a report is replaced."""
    from luncosim_tui.reports.wording import IMPRINT

    real, problem = out.resolve(), ""
    if opening:
        problem = "--open writes no report; remove --out"
    elif (
        out.suffix.lower() not in _ENDINGS
        or real.suffix.lower() not in _ENDINGS
        or (real.exists() and not real.is_file())
    ):
        problem = "a study's report is a .html or a .csv file; name one"
    elif not os.access(next(folder for folder in real.parents if folder.exists()), os.W_OK | os.X_OK):
        problem = "this cannot be written; give --out another name"
    elif real.exists() and any(map(real.is_relative_to, (prepared.assets.twin.root, *prepared.assets.libraries))):
        with real.open(encoding="utf-8-sig", errors="replace") as file:
            start = file.read(_IMPRINT_WITHIN)
        if start and IMPRINT not in start and not start.startswith("run,status,seed,"):
            problem = "this belongs to the Twin, and is not an earlier report; give --out another name"
    if problem:
        raise InputError(error("bad-option", problem, Location(str(out))))


def _start(prepared: Study, options: Namespace) -> StudyRunner:
    return StudyRunner(prepared, partial(_workers, prepared, options), again=options.again)


def _workers(prepared: Study, options: Namespace) -> Workers:
    if not options.cluster:
        return LocalWorkers(prepared.job, options.jobs)
    from luncosim_runtime.study.cluster import ClusterWorkers

    return ClusterWorkers(prepared.job, options.cluster, prepared.files)


def _follow(running: StudyRunner, output: Output) -> None:
    while not running.wait(_PROGRESS_EVERY_S):
        left = running.remaining_s
        estimate = "" if left is None else f", about {duration(left)} left"
        output.progress(f"{running.made} of {running.planned} runs{estimate}")


def _browse(prepared: Study, running: StudyRunner, options: Namespace, output: Output) -> None:
    from luncosim_tui.console.study import show_study

    output.progress("")
    while (number := show_study(running.latest, running.row_of, options.slow_link)) is not None:
        try:
            _fly(prepared, running.trial_of(number), options, output)
        except InputError as problem:  # a refused run has shown why on its own screen
            output.diagnostics(problem.diagnostics)


def _trial(prepared: Study, number: int, options: Namespace, output: Output) -> Trial:
    last = prepared.design.numbered
    if 0 < number <= last:
        return prepared.design.trial(number)
    if number and (
        prepared.file.search or prepared.file.worst or prepared.file.fit
    ):  # its runs depend on those before them
        with closing(_start(prepared, options)) as running:
            _follow(running, output)
            last = running.last_number
            if number <= last:
                return running.trial_of(number)
    at = Location(str(prepared.file.path))
    raise InputError(error("bad-option", f"the study has no run {number}; give a number from 1 to {last}", at))


def _fly(prepared: Study, trial: Trial, options: Namespace, output: Output) -> int:
    """Unattended, as the study's run was, or a script that asks could take another course."""
    output.progress("")
    return show_run(*start_run(prepared.bench.launch_of(trial)), options, output)


def _repeat(prepared: Study, trial: Trial, options: Namespace, output: Output) -> int:
    for name, value in trial.inputs.items():
        output.say(f"{name} = {value}", sys.stderr if options.json else None)
    try:
        run = open_run(prepared.bench.set_up(trial, output.progress, options.out), output.log_line)
    except InputError as problem:
        raise InputError(*(located(it, prepared.file, prepared.bench.case) for it in problem.diagnostics)) from None
    run.counts = False
    if isinstance(case := prepared.bench.case, ScriptedCase):
        to_case_end(run, case)
        outcome = run.close(with_events=False)
    else:
        outcome = to_end(run, with_events=False)
    outcome = replace(outcome, what_if=True, requirements=run.results(run.final_ending))  # this case's alone
    output.outcome(outcome, run.events)
    return exit_code(outcome, "fail", "error")


def _too_few_runs(report: StudyReport, fail_under: float | None) -> list[Diagnostic]:
    """A sample shows a rate only if that rate would let one of its runs fail. 100% asks only that none does."""
    if fail_under is None or fail_under >= 100 or report.status != "finished":
        return []
    needed = math.ceil(100 / (100 - fail_under) - 1e-6)
    if not (short := [it.runs for it in report.requirements if it.interval and it.runs < needed]):
        return []
    what = f"a pass rate of {fail_under:g}% takes at least {needed} runs to show, and the study drew {min(short)}"
    return [error("too-few-runs", f"{what}; raise `runs`, or lower --fail-under", Location(report.file))]


def _exit_code(report: StudyReport, fail_under: float | None, *, asked_for_timing: bool) -> int:
    if report.status != "finished":
        return _INTERRUPTED
    if report.fit and report.fit.problems:
        return 1
    if report.worst and report.worst.status != "pass":
        return 1
    if asked_for_timing and any(move.overturned for move in report.timing or ()):
        return 1
    if report.search and not any(probe.status == "pass" for probe in report.search.probes):
        return 1
    if any(it.code in ("no-effect", "too-late", "too-few-runs") for it in report.diagnostics):
        return 1
    if fail_under is None:  # the runs have the scene's own values, which a fit is there to correct
        return int(not report.fit and any(it.passes < it.runs for it in report.requirements))
    return int(any(100 * it.passes < fail_under * it.runs - 1e-6 for it in report.requirements))
