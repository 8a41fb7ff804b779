"""The `trace` command."""

from argparse import Namespace

from luncosim_core.diagnostics import Location
from luncosim_core.launch import Launch
from luncosim_runtime.control.jobs.trace import trace
from luncosim_tui.cli.output import Output, shortened


def show_trace(options: Namespace, launch: Launch, output: Output) -> int:
    found = trace(options.subject, launch, output.progress)
    lines = [
        f"{'  ' * step.depth}{step.kind} {step.text}  {Location(shortened(step.file), step.line)}".rstrip()
        for step in found.steps
    ]
    text = "\n".join(lines if found.requirements else [*lines, "  it affects no requirement"])
    output.reply({"status": "ok", "trace": found.steps, "affected": found.requirements}, text)
    return 0
