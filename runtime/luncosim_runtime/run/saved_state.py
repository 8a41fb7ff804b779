"""The whole of a run at one sampled tick, as bytes."""

from collections.abc import Mapping, Sequence

import msgspec
import zstandard

from luncosim_core.diagnostics import FaultError
from luncosim_runtime.cosim.catching_up import Samples
from luncosim_runtime.cosim.saving import BadStateError, CannotSaveError, restore, save
from luncosim_runtime.cosim.strider import Striding
from luncosim_runtime.physics.participant import Interventions
from luncosim_runtime.run.simulation import Simulation

MOST_STATE_BYTES = 64 * 2**20  # unpacked


class _State(msgspec.Struct, frozen=True, array_like=True):
    tick: int
    interventions: Interventions
    parts: bytes


def save_run(simulation: Simulation, parts: Sequence[object], renamed: Mapping[str, str]) -> bytes:
    """Of a simulation whose tape has been flushed, and the parts that follow it. Raises CannotSaveError."""
    if simulation.unsavable and simulation.world.is_finer:
        raise CannotSaveError("a finer run shows its participants more than its samples hold")
    if any(it is not simulation.physics and isinstance(it, Striding) for it in simulation.unsavable):
        raise CannotSaveError("a participant that takes strides cannot be stepped through the samples")
    interventions = simulation.physics.interventions if simulation.physics else {}
    state = msgspec.msgpack.encode(_State(simulation.clock.tick, interventions, save([simulation, *parts], renamed)))
    if len(state) > MOST_STATE_BYTES:
        raise CannotSaveError(f"its state is over {MOST_STATE_BYTES // 2**20} MiB")
    return zstandard.ZstdCompressor(level=1, write_checksum=True).compress(state)


def restore_run(
    saved: bytes, samples: Samples, simulation: Simulation, parts: Sequence[object], renamed: Mapping[str, str]
) -> None:
    """In place of starting it. The samples are read only if a participant cannot save. Raises BadStateError."""
    try:
        if not 0 <= zstandard.frame_content_size(saved) <= MOST_STATE_BYTES:
            raise ValueError("it is too large")
        state = msgspec.msgpack.decode(zstandard.decompress(saved), type=_State)
        simulation.catch_up(state.tick, samples, state.interventions)
    except (zstandard.ZstdError, ValueError, TypeError, LookupError, FaultError) as problem:
        raise BadStateError(str(problem)) from None
    restore(state.parts, [simulation, *parts], renamed)
