"""The bare command: choose what to run, start it, and open the console on it."""

from argparse import Namespace
from contextlib import closing, suppress
from pathlib import Path

from msgspec.structs import replace

from luncosim_core.client import Client
from luncosim_core.commands import CommandError, Describe, Ping
from luncosim_core.diagnostics import InputError, Location, error
from luncosim_core.launch import Launch
from luncosim_core.readings import RunStatus
from luncosim_core.registry import live_runs, socket_path, start_run
from luncosim_runtime.scene.experiments import is_experiment
from luncosim_runtime.scene.twin import MANIFEST, Twin, find_scene, find_twin
from luncosim_tui.cli.live import api_lines, attach, prepare_terminal, report_lost, show_run
from luncosim_tui.cli.open import show_record
from luncosim_tui.cli.output import Output
from luncosim_tui.console.picker import pick
from luncosim_tui.console.picker.choices import Fly, Menu, Open, Rejoin


def console(options: Namespace, launch: Launch, output: Output) -> int:
    prepare_terminal()
    if is_experiment(launch):
        if options.pick:
            raise InputError(error("bad-option", "a model has no scenes to pick from; use --model", Location("--pick")))
        return _fly(options, launch, output)
    menu = menu_for(launch, asked=options.pick)
    if isinstance(menu, Launch):
        return _fly(options, menu, output)
    _, client = start_run(Launch(launch.target, variants=launch.variants, libraries=launch.libraries, browsing=True))
    with closing(client):
        choice = pick(client, menu, slow_link=options.slow_link)
    match choice:
        case Fly(scene, variants):
            return _fly(options, replace(launch, target=str(scene), variants={**launch.variants, **variants}), output)
        case Rejoin(run):
            return attach(Namespace(**vars(options) | {"run": run}), launch, output)
        case Open(record):
            return show_record(record, options, output)
    return 0


def menu_for(launch: Launch, *, asked: bool) -> Menu | Launch:
    """What there is to choose from; or, if there is no need to choose, what to start."""
    twin, target = find_twin(launch.target), Path(launch.target)
    if launch.target and target.name != MANIFEST and not (target / MANIFEST).is_file():
        scene = find_scene(launch.target)[1]
        return Menu(twin.manifest.name, twin.root, [scene], live=_live_runs_of(twin)) if asked else launch
    default = twin.default_scene() if twin.manifest.usd.default_scene else None
    # Options that shape a run say that a new one is wanted.
    is_bare = launch == Launch(launch.target, attended=launch.attended)
    live = _live_runs_of(twin) if asked or is_bare else []
    if default and not (asked or live):
        return launch
    scenes = twin.scenes()
    if asked or live or len(scenes) > 1:
        return Menu(twin.manifest.name, twin.root, scenes, default, live)
    return replace(launch, target=str(scenes[0])) if scenes else launch


def _live_runs_of(twin: Twin) -> list[RunStatus]:
    """Newest first."""
    found = []
    for status in reversed(live_runs()):
        with suppress(ConnectionError, CommandError), closing(Client(socket_path(status.run))) as client:
            if Path(client.call(Describe()).scene).is_relative_to(twin.root):
                found.append(status)
    return found


def _fly(options: Namespace, launch: Launch, output: Output) -> int:
    if not is_experiment(launch):
        find_scene(launch.target)  # a mistyped command or name should not open a screen
    run, client = start_run(launch)
    if launch.api is not None:
        try:
            client.call(Ping())
        except ConnectionError:
            return report_lost(run, output)
        for line in api_lines(run):
            output.say(line)
    return show_run(run, client, options, output)
