"""Takes substeps until one needs Python. A long run does so in machine code, which makes the same calls."""

from collections.abc import Callable

import numpy as np
import pymunk

from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.physics.planar import native


class Substepper:
    run: Callable[[int, int], int]
    """From so many substeps left in the tick, until so many are or `changing` is set. Gives how many are left."""

    def __init__(self, space: pymunk.Space, state: Values, loads: Values, changing: bytearray) -> None:
        """`state` is read after a tick's last substep. Chipmunk's callbacks set the byte of `changing`."""
        self._space, self._changing = space, changing
        self._step = native.stepper(space)
        self._state = native.Batch(space, native.STATE_FIELDS, state, into_space=False)
        self._log: native.Batch | None = None
        self._substeps, self._substep_s = 0, 0.0
        self._is_compiled = False
        self.load_from(loads)

    def load_from(self, loads: Values) -> None:
        """The caller fills the same array in every tick, so Chipmunk reads it where it is."""
        self._loads = native.Batch(self._space, native.LOAD_FIELDS, loads, into_space=True)
        self._bind()

    def divide(self, substeps: int, substep_s: float, states: Values | None) -> None:
        """`states` gets a row after each substep but the last."""
        self._substeps, self._substep_s = substeps, substep_s
        if states is not None:
            self._log = native.Batch(self._space, native.STATE_FIELDS, np.ravel(states), into_space=False)
        self._bind()

    def compile(self) -> None:
        self._is_compiled = True
        self._bind()

    def read_state(self) -> None:
        self._state.cursor.num = 0
        self._state.transfer()

    def _bind(self) -> None:
        if self._is_compiled:
            from luncosim_runtime.physics.planar.compiled import substeps

            batches = self._loads, self._state, self._log
            self.run = substeps(self._space, *batches, self._changing, self._substeps, self._substep_s)
        else:
            self.run = self._in_python()

    def _in_python(self) -> Callable[[int, int], int]:
        step, substeps, substep_s, changing = self._step, self._substeps, self._substep_s, self._changing
        loads, apply_loads = self._loads.cursor, self._loads.transfer
        state, get_state = self._state.cursor, self._state.transfer
        log, keep_state = (self._log.cursor, self._log.transfer) if self._log else (None, None)

        def run(left: int, until: int) -> int:
            if log is not None and left == substeps:
                log.num = 0
            while True:
                loads.num = 0
                apply_loads()  # Chipmunk clears them at each step
                step(substep_s)
                if not (left := left - 1):
                    state.num = 0
                    get_state()
                    return 0
                if keep_state:
                    keep_state()
                if left == until or changing[0]:
                    return left

        return run
