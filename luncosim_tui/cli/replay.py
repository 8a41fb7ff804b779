"""`replay` and `resume`."""

from argparse import Namespace
from pathlib import Path

from msgspec.structs import replace

from luncosim_core.diagnostics import InputError
from luncosim_core.launch import Launch
from luncosim_runtime.control.jobs import replay as job
from luncosim_runtime.control.jobs.rerun import OTHER_BUILD
from luncosim_runtime.control.jobs.resume import resume as resume_record
from luncosim_tui.cli import live
from luncosim_tui.cli.commands import exit_code
from luncosim_tui.cli.diff import change_line
from luncosim_tui.cli.output import Output


def replay(options: Namespace, launch: Launch, output: Output) -> int:
    found = job.replay(Path(options.record), trust=launch.trust, progress=output.progress)
    if found.divergence:
        text = f"{OTHER_BUILD}\n" * found.other_build + f"different at {found.divergence}"
    elif found.recorded_digest:
        text = f"same: digest {found.digest}"
    else:
        text = f"same as far as this incomplete record goes: {found.samples} samples, digest {found.digest}"
    output.reply(found, "\n".join([text, *map(change_line, found.environment)]))
    return int(not found.matches)


def resume(options: Namespace, launch: Launch, output: Output) -> int:
    launch = replace(launch, resumes=str(Path(options.record).absolute()), at=options.at)
    try:
        if options.serve:
            return live.serve(launch, output)
        outcome, events = resume_record(launch, output.log_line, output.progress)
    except InputError as problem:
        code = output.refuse(problem.diagnostics)
        return 1 if problem.diagnostics[0].code == "diverged" else code
    output.outcome(outcome, events)
    return exit_code(outcome, "fail", "error")
