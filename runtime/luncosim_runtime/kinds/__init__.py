"""The kinds of participant. `docs/kinds.md` says how to add one, with the names that are exported here.

kind       what a row of the table says, and what it is given to load and to build with
table      the rows, and those that other packages add
guarded    locates what another package's kind raises
unsaved    finds what such a kind changes and does not save
stepped    a participant made of plain `start` and `step` functions
the rest   one file for each kind, or for a few that belong together
"""

from luncosim_runtime.kinds.kind import Built, Definition, Host, Instance, Kind, Loader, Request, build_each, load_each
from luncosim_runtime.kinds.repeated import AddedStepped as Stepped
from luncosim_runtime.kinds.stepped import Stepper
from luncosim_runtime.modelica.model import Variable

__all__ = [
    "Built",
    "Definition",
    "Host",
    "Instance",
    "Kind",
    "Loader",
    "Request",
    "Stepped",
    "Stepper",
    "Variable",
    "build_each",
    "load_each",
]
