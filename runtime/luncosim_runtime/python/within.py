"""A plain program, in the run's own process."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from threading import get_ident
from typing import Any

from luncosim_runtime.cosim.saving import BadStateError, CannotSaveError, restore, save
from luncosim_runtime.python.code import Declared, Job
from luncosim_runtime.python.forms import RUNNERS
from luncosim_runtime.python.hidden import digest_of_rest
from luncosim_runtime.python.watchdog import unwatch, watch


class Within:
    SAVED = ("state",)

    def __init__(self, job: Job, say: Callable[[str], None]) -> None:
        self._runner, self._say = RUNNERS[job.code.form](job), say
        self.seen: dict[str, str] = {}  # it reads nothing
        self._rest: bytes | None = None
        watch(self._runner)

    def describe(self) -> Sequence[Declared]:
        return self._runner.describe()

    def start(self, inputs: Sequence[float]) -> Sequence[float]:
        outputs, self._rest = self._runner.start(inputs), None
        with suppress(CannotSaveError):
            self._rest = digest_of_rest(self._runner)
        return outputs

    def step(self, time: float, dt: float, inputs: Sequence[float]) -> Sequence[float]:
        runner = self._runner
        try:  # as `guarded` does, without the cost of another call
            try:
                runner.call = [get_ident()]
                return runner.step(time, dt, inputs)
            finally:
                runner.call = None
                if runner.printed:
                    self.say_printed()
        except KeyboardInterrupt:
            raise
        except BaseException as problem:
            raise runner.fault(problem) from None

    def has_drawn(self) -> bool:
        return self._runner.modules.has_drawn()

    def finish(self) -> None:
        pass

    def close(self) -> None:
        unwatch(self._runner)

    @property
    def state(self) -> Any:
        """It is restored after `start`, so the rest must still be as that left it."""
        runner = self._runner
        if digest_of_rest(runner) != self._rest:
            raise CannotSaveError(f"{runner.name} has changed something that it does not declare as State")
        state = runner.parts()[0], runner.modules.random.getstate()
        try:
            restore(save(state))
        except BadStateError as problem:
            raise CannotSaveError(f"{runner.name} has state that cannot be restored ({problem})") from None
        return state

    @state.setter
    def state(self, saved: Any) -> None:
        self._runner.put(saved[0])
        self._runner.modules.random.setstate(saved[1])

    def say_printed(self) -> None:
        for line in self._runner.printed:
            self._say(line)
        self._runner.printed.clear()
