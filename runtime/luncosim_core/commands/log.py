"""How far a search of the log has got."""

from luncosim_core.commands.base import Command
from luncosim_core.readings import EventSeverity


class IsLogSearched(Command[bool | None], frozen=True):
    """Whether a filter has been through the whole log. With `wait`, the reply is None until it has: ask again."""

    operators_only = True
    log_filter: str = ""
    log_severity: EventSeverity = "debug"
    wait: bool = False
