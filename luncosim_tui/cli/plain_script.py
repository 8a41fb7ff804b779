"""Runs a Rhai file by itself, with no mission and none of the limits that guard a tick."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path

from luncosim_core.diagnostics import InputError
from luncosim_core.text import read_source
from luncosim_runtime import rhai
from luncosim_tui.cli.output import Output


def run_plain_script(file: str, libraries: Sequence[str], output: Output) -> int:
    @cache
    def module_reader() -> Callable[[str, str], tuple[str, str]]:
        """Most scripts import nothing, and need not wait for the Twin to be read."""
        from luncosim_runtime.policy.modules import read_module
        from luncosim_runtime.scene.assets import Assets
        from luncosim_runtime.scene.twin import twin_around

        return partial(read_module, Assets(twin_around(Path(file)), [Path(library) for library in libraries]))

    engine = rhai.Engine({}, rhai.NO_LIMITS, output.say, lambda address, importer: module_reader()(address, importer))
    try:
        script = engine.load(rhai.parse(read_source(Path(file)), file))
    except rhai.RhaiError as problem:
        raise InputError(problem.diagnostic()) from None
    try:
        script.run()
    except rhai.RhaiError as problem:
        output.diagnostics([problem.diagnostic()])
        return 1
    return 0
