"""The handlers for choosing a scene and for restarting."""

from contextlib import suppress
from functools import partial
from pathlib import Path

from luncosim_core import commands
from luncosim_core.commands import CommandError
from luncosim_core.diagnostics import InputError, error
from luncosim_core.folders import state_folder
from luncosim_core.launch import Launch
from luncosim_runtime.control.modes.requirements_only import RequirementsOnly
from luncosim_runtime.control.session import Session
from luncosim_runtime.control.table import handles
from luncosim_runtime.cosim.clock import ticks_in
from luncosim_runtime.record.catalog import latest_of
from luncosim_runtime.run.event_lines import tick_of
from luncosim_runtime.scene.assets import Assets
from luncosim_runtime.scene.read.edits import choose_variants
from luncosim_runtime.scene.read.layers import Layers
from luncosim_runtime.scene.twin import find_twin

_MOST_RECENT = 10


@handles
def _restart_scene(session: Session, command: commands.RestartScene) -> None:
    session.ask_for_restart(command.values, command.variants)


@handles
def _rewind(session: Session, command: commands.Rewind) -> None:
    run = session.run
    if command.time is not None and command.event is None:
        tick: int | str = ticks_in(command.time, run.clock.tick_s)
    elif command.event is not None and command.time is None:
        tick = tick_of(command.event, run.events)
    else:
        raise CommandError("give either a time or an event")
    if isinstance(tick, str):
        raise CommandError(f"{command.event} has not come; {tick}")
    if tick > run.clock.tick - bool(run.fault):  # the tick that faulted has no end
        raise CommandError(f"the run is only at {run.clock.time:.10g} s; give an earlier time")
    if edited := run.simulation.inputs.edited_programs():
        message = f"{edited[0].name} has changed since the run began; restart, or use `resume --at` on the record"
        raise CommandError(message, CommandError.WRONG_STATE)
    session.ask_for_rewind(tick)


@handles
def _list_variants(session: Session, command: commands.ListVariants) -> list[commands.VariantSet] | None:
    twin = _choosing(session)
    return twin.reads.poll(command, lambda: partial(_variant_sets, twin.launch, command))


@handles
def _list_records(session: Session, command: commands.ListRecords) -> list[commands.RecentRecord] | None:
    twin = _choosing(session)
    return twin.reads.poll(command, lambda: partial(_recent_records, twin.launch))


def _choosing(session: Session) -> RequirementsOnly:
    if not isinstance(session.mode, RequirementsOnly):
        raise CommandError("this is for choosing a scene, before anything runs", CommandError.WRONG_STATE)
    return session.mode


def _variant_sets(launch: Launch, command: commands.ListVariants) -> list[commands.VariantSet]:
    twin = find_twin(launch.target)
    if Path(command.scene) not in (Path(launch.target).resolve(), *twin.scenes()):
        raise InputError(error("bad-target", "the Twin does not offer this scene; see [usd] in its twin.toml"))
    with Layers(Path(command.scene), Assets(twin, [Path(library) for library in launch.libraries])) as layers:
        for target, choice in (launch.variants | dict(command.chosen)).items():
            with suppress(InputError):  # another choice has taken this set away
                choose_variants(layers.stage, {target: choice})
        return [
            commands.VariantSet(f"{prim.GetPath()}:{name}", tuple(choices), found.GetVariantSelection())
            for prim in layers.stage.Traverse()
            for name in prim.GetVariantSets().GetNames()
            if (choices := (found := prim.GetVariantSet(name)).GetVariantNames())
        ]


def _recent_records(launch: Launch) -> list[commands.RecentRecord]:
    entries = latest_of(state_folder("records"), find_twin(launch.target).root, _MOST_RECENT)
    return [commands.RecentRecord(it.path, it.mission, it.status, it.sim_time, it.written) for it in entries]
