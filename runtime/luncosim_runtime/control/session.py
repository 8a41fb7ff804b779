"""What commands are sent to: one `Mode` at a time, with what outlasts a restart. Only its methods change it."""

from collections.abc import Iterator
from contextlib import contextmanager

from msgspec import Struct
from msgspec.structs import replace

from luncosim_core.commands import CommandError
from luncosim_core.readings import RunState, RunStatus
from luncosim_runtime.control.modes.live_run import LiveRun
from luncosim_runtime.control.modes.mode import Refusal, Runless
from luncosim_runtime.control.modes.no_run import NoRun
from luncosim_runtime.run.run import Run
from luncosim_runtime.scene.mission import Entity

_IN_THIS_PROCESS = "a run in this process cannot restart; load the scene again"


class Restart(Struct, frozen=True):
    values: dict[str, str]
    variants: dict[str, str]
    sender: str


class Rewinding(Struct, frozen=True):
    tick: int
    sender: str


class Session:
    def __init__(self, identity: str, name: str, cannot_restart: str = _IN_THIS_PROCESS) -> None:
        self.identity = identity
        self.mode: LiveRun | Runless = NoRun(name)
        self.progress = "starting"  # of loading
        self.restart: Restart | Rewinding | None = None  # while it loads
        self.last_refusal = Refusal()  # of the latest restart or rewind
        self.earlier_events = 0  # of the runs that have been replaced
        self.sender = ""  # of the command that is being handled
        self.controller = ""
        self.leaving = False
        self._cannot_restart = cannot_restart
        self._wants_loading = True
        self._load = 0
        self._changes = 0

    @property
    def state(self) -> RunState:
        return self.mode.state

    @property
    def live(self) -> LiveRun:
        if not isinstance(self.mode, LiveRun):
            raise self.mode.why_no_run()
        return self.mode

    @property
    def run(self) -> Run:
        return self.live.run

    @property
    def loaded(self) -> Run | None:
        return self.mode.run if isinstance(self.mode, LiveRun) else None

    @property
    def unfinished(self) -> str:
        """What an earlier command began, and has yet to do."""
        if self.restart:
            return "going back" if isinstance(self.restart, Rewinding) else "restarting"
        return "stepping" if isinstance(self.mode, LiveRun) and self.mode.transport.steps else ""

    def status(self) -> RunStatus:
        own = self.mode.status(self.identity)
        progress = self.progress if self.restart or own.state == "loading" else own.progress
        return replace(own, progress=progress, load=self._load, changes=self._changes, controller=self.controller)

    def entity(self, target: int | str) -> Entity:
        entity = self.run.simulation.world.entity(target)
        if not entity:
            raise CommandError(f"there is no entity {target}; give a prim's path or id", CommandError.UNKNOWN_ENTITY)
        return entity

    def show(self, mode: LiveRun | Runless) -> None:
        self.mode = mode

    @contextmanager
    def lent_to(self, mode: LiveRun | Runless) -> Iterator[None]:
        """Scripts send commands as they start and stop, so each run is the session's own while it does that."""
        own, self.mode = self.mode, mode
        try:
            yield
        finally:
            self.mode = own

    def replace_run(self, live: LiveRun) -> None:
        """Close the run, if there is one. Clients then see a new load."""
        if old := self.loaded:
            old.close(with_events=False)
            self.earlier_events += len(old.events)
        self.mode, self.restart = live, None
        self._load += 1

    def ask_for_loading(self) -> None:
        self._wants_loading = True

    def ask_for_restart(self, values: dict[str, str], variants: dict[str, str]) -> None:
        if self._cannot_restart:
            raise CommandError(self._cannot_restart, CommandError.WRONG_STATE)
        self._ask_for(Restart(values, variants, self.sender), "restarting")

    def ask_for_rewind(self, tick: int) -> None:
        """The run waits where it is, with all of it in its record."""
        self._ask_for(Rewinding(tick, self.sender), "going back")
        self.live.set_transport(playing=False, rate=None)
        self.run.save(wait=True)

    def _ask_for(self, restart: Restart | Rewinding, progress: str) -> None:
        if self.restart or self.state == "loading":
            raise CommandError("the scene is still loading; try again", CommandError.WRONG_STATE)
        self.restart, self.progress, self.last_refusal = restart, progress, Refusal()
        self.mode.refuse(Refusal())
        self.ask_for_loading()

    def begin_loading(self) -> bool:
        """True once for each time that it was asked for."""
        wanted, self._wants_loading = self._wants_loading, False
        return wanted

    def report_progress(self, step: str) -> None:
        self.progress = step

    def refuse(self, refusal: Refusal) -> None:
        """A run that was to be replaced goes on."""
        self.mode.refuse(refusal)
        self.last_refusal = refusal
        self._load += bool(self.restart and not self.loaded)
        self.restart = None

    def refuse_for_good(self, refusal: Refusal, cannot_restart: str) -> None:
        self.refuse(refusal)
        self._wants_loading, self._cannot_restart = False, cannot_restart

    def hear(self, sender: str) -> None:
        self.sender = sender

    def count_change(self) -> None:
        self._changes += 1

    def give_control(self, holder: str) -> None:
        self.controller = holder

    def leave(self) -> None:
        self.leaving = True
