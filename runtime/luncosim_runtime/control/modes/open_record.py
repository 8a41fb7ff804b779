"""A record that is open at one moment, and can be played."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import partial
from time import monotonic

from luncosim_core.commands import CommandError, Explanation, FindInLog, Watch
from luncosim_core.commands.alarms import Alarm, Limits
from luncosim_core.commands.graph import OverridesAndFault
from luncosim_core.commands.mission import Scenery, ScriptBrief
from luncosim_core.diagnostics import InputError
from luncosim_core.readings import Description, Frame, PortInfo, RunState, RunStatus
from luncosim_runtime.control.modes.mode import Refusal, Result
from luncosim_runtime.control.modes.transport import Transport, watchable_rate
from luncosim_runtime.control.readers.moments import tick_at
from luncosim_runtime.control.readers.past_review import PastReview, results_without_model
from luncosim_runtime.control.readers.playback import Playback
from luncosim_runtime.control.readers.reliefs import RecordedTerrain, Reliefs
from luncosim_runtime.control.readers.review import Key, Review
from luncosim_runtime.control.readers.series import SeriesReader, SeriesWork
from luncosim_runtime.run.briefing import SCENERY, SCRIPTS
from luncosim_runtime.run.past_alarms import recorded_alarms, recorded_limits


class OpenRecord:
    def __init__(self, playback: Playback, *, chosen_rate: float | None = None) -> None:
        self._playback, self._record, self.log = playback, playback.record, playback.log
        rate = watchable_rate(self._record.tick_s)
        self.transport = Transport(playing=False, default_rate=rate, chosen_rate=chosen_rate)
        self._series = SeriesReader(lambda: (playback.path, None))
        self._scenery: Scenery | None = None
        self._reliefs: Reliefs | None = None
        self._review: PastReview | str | None = None

    @property
    def state(self) -> RunState:
        return "running" if self.transport.playing else "paused"

    def why_no_run(self) -> CommandError:
        return CommandError("only a record is open; start a run, or use `resume`", CommandError.WRONG_STATE)

    def status(self, identity: str) -> RunStatus:
        return self._playback.status(identity, self.transport.rate, self.transport.playing)

    def description(self) -> Description:
        return self._playback.description

    def frame(self, watch: Watch, status: RunStatus) -> Frame:
        return self._playback.frame(watch, status)

    def find_in_log(self, command: FindInLog) -> int:
        return self.log.position_at(command.time, command.log_filter, command.log_severity)

    def ports(self) -> Sequence[PortInfo]:
        return self._record.ports

    def read_series(self, key: Hashable, work: SeriesWork[Result]) -> Result | None:
        return self._series.poll(key, work)

    def limits(self) -> dict[str, Limits]:
        return recorded_limits(self._record)

    def alarms(self) -> list[Alarm]:
        return recorded_alarms(self._record, self._playback.tick)

    def overrides_and_fault(self) -> OverridesAndFault:
        playback = self._playback
        held = [playback.description.ports[slot].name for slot in sorted(playback.overridden)]
        grave = self.log.matching("", "critical") if playback.tick == playback.last_tick else []
        return OverridesAndFault(held, next((line.source for line in reversed(grave) if line.kind == "fault"), ""))

    def briefs(self, containing: str) -> tuple[Iterable[ScriptBrief], int]:
        # The tick that faults has no sample, so the last moment stands for it too.
        tick = self._playback.tick + (self._playback.tick == self._playback.last_tick)
        paths = (path for path in self._from_start(SCRIPTS, list[str]) if containing in path.casefold())
        briefs = [self._journal(path, tick, ScriptBrief) or ScriptBrief(path, "ready") for path in paths]
        return sorted(briefs, key=lambda it: not (it.decisions or it.problems)), len(briefs)

    def scenery(self) -> Scenery:
        self._scenery = self._scenery or self._from_start(SCENERY, Scenery)
        return self._scenery

    def reliefs(self) -> Reliefs:
        site = self.scenery().site
        self._reliefs = self._reliefs or Reliefs(site, RecordedTerrain(self._playback.path, site).ground)
        return self._reliefs

    def take_review(self, review: PastReview | str) -> None:
        """Or why there is none."""
        self._review, playback = review, self._playback
        playback.requirements = results_without_model(playback.path) if isinstance(review, str) else review.results

    def review(self) -> PastReview | None:
        if isinstance(self._review, str):
            raise CommandError(self._review, CommandError.WRONG_STATE)
        return self._review

    def explainer(self, review: Review, key: Key) -> Callable[[], Explanation]:
        return partial(review.explain_stored, key)

    def set_transport(self, playing: bool | None, rate: float | None) -> None:
        self.transport.set(playing, rate)

    def seek(self, time: float) -> None:
        self._playback.seek(tick_at(time, self._record.tick_s))

    def step(self, ticks: int) -> None:
        self.transport.pause()
        self._playback.seek(self._playback.tick + ticks)

    def work(self) -> float | None:
        delay = self._playback.play(monotonic(), self.transport.rate) if self.transport.playing else None
        if delay is None:
            self.transport.pause()
            self._playback.pause()
        return delay

    def refuse(self, refusal: Refusal) -> None:
        self._playback.diagnostics += refusal.problems

    def _from_start(self, topic: str, kind: type[Result]) -> Result:
        state = self._journal(topic, 0, kind)
        if state is None:
            cause = "has format 1, which holds" if self._record.format == 1 else "was cut short, and holds"
            message = f"this record {cause} no script state and no map; repeat the run"
            raise CommandError(message, CommandError.WRONG_STATE)
        return state

    def _journal(self, topic: str, tick: int, kind: type[Result]) -> Result | None:
        try:
            return self._record.journal(topic, tick, kind)
        except InputError as problem:
            raise CommandError(str(problem), CommandError.WRONG_STATE) from None
