"""FMI 2 and 3 co-simulation FMUs as participants.

    archive, description   the zip file and its cache; what the scene loader sees of an FMU
    participant            the participant, which keeps the native code in a process of its own
    protocol               what the two processes say to each other
    host/                  inside that process: the FMI calls, through FMPy
    openmodelica, omc      Modelica source -> FMU; the process that talks to omc
    omc_files, units       the files that omc is given; the units of an FMU's variables

`docs/fmus.md` is the manual.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from luncosim_runtime.fmi.description import Fmu, load_fmu
    from luncosim_runtime.fmi.openmodelica import build_fmu
    from luncosim_runtime.fmi.participant import FmuParticipant
else:
    _HOMES = {
        "Fmu": "description",
        "load_fmu": "description",
        "build_fmu": "openmodelica",
        "FmuParticipant": "participant",
    }

    def __getattr__(name):
        # Late, so that a child process does not load CasADi on its way through this package.
        if name not in _HOMES:
            raise AttributeError(name)
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


__all__ = ["Fmu", "FmuParticipant", "build_fmu", "load_fmu"]
