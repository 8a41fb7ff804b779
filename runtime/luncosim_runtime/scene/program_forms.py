"""What the scene's reader needs to know of a kind of participant. `kinds/` has the table, and the rest of each row."""

from collections.abc import Callable, Mapping, Sequence

from msgspec import Struct

Setting = bool | float | str


class ProgramForm(Struct, frozen=True, eq=False, kw_only=True):
    """Which prims are programs of this kind, and which of their attributes it reads."""

    name: str
    suffixes: tuple[str, ...] = ()  # of the files that it takes
    # An attribute and its value, which choose it among those with one suffix. Without suffixes, they choose it alone.
    chosen_by: tuple[str, str] | None = None
    is_script: bool = False  # it has no ports and no period, and may be written in the scene
    has_connectors: bool = False  # its source is Modelica, so it can join a network
    shared: frozenset[str] = frozenset()  # those that it reads of CLASS, TOLERANCE, TIMEOUT, START_TIME and FILES
    # Attributes of its own, with their defaults. A tuple lists a token's choices, with the default first.
    settings: Mapping[str, Setting | tuple[str, ...]] = {}


CLASS = "info:sourceAsset:subIdentifier"
TOLERANCE = "lunco:program:tolerance"
TIMEOUT = "lunco:program:timeout"
START_TIME = "lunco:program:startTime"
FILES = "lunco:program:files"
TABLE_KIND = "lunco:table:kind"
SHEET = "lunco:table:sheet"

# The kinds that a file with this suffix could be of, among others. It raises ValueError if one cannot be loaded.
Forms = Callable[[str], Sequence[ProgramForm]]
