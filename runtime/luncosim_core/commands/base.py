"""What every command is, and how one is refused."""

from typing import Any, ClassVar, Generic, TypeVar, cast, get_args

from msgspec import Struct, json
from msgspec.structs import fields

Reply = TypeVar("Reply")
Target = int | str  # an entity id or a prim path


class CommandError(Exception):
    """A command was refused. The code is the HTTP status that LunCoSim gives for that kind of refusal."""

    UNKNOWN_COMMAND = 400
    UNAUTHORIZED = 401
    FORBIDDEN = 403
    UNKNOWN_ENTITY = 404
    WRONG_STATE = 409
    BAD_PARAMETERS = 422
    TOO_MANY = 429
    INTERNAL = 500

    def __init__(self, message: str, code: int = BAD_PARAMETERS) -> None:
        super().__init__(message)
        self.code = code


class Command(Struct, Generic[Reply], frozen=True, forbid_unknown_fields=True):
    # Such a command waits for its place in the tick, is recorded for replay, and makes the run a what-if.
    changes_simulation: ClassVar[bool] = False
    # A read-only client may not send it. That holds for every command that changes the simulation.
    changes_run: ClassVar[bool] = False
    # While an operator holds control, no one else may send it, if it changes the run.
    needs_control: ClassVar[bool] = True
    # A console asks before it sends it, and gives this reason.
    hazard: ClassVar[str] = ""
    # A script may not send it: the reply follows the wall clock or files, or it would enter a running script.
    operators_only: ClassVar[bool] = False
    # A script pays for it by the size of the scene, and its refusal is the script's fault, as with the ray functions.
    casts_ray: ClassVar[bool] = False
    # LunCoSim's clients send these fields. They are accepted and dropped, since they have nothing to affect here.
    ignores: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.changes_run |= cls.changes_simulation

    def __str__(self) -> str:
        """For people: its name, and the fields that are not at their defaults."""
        given = ((field, getattr(self, field.name)) for field in fields(self))
        shown = (
            f"{field.name}={value if isinstance(value, str) else json.encode(value).decode()}"
            for field, value in given
            if value != (field.default_factory() if callable(field.default_factory) else field.default)
        )
        return " ".join([type(self).__name__, *shown])


def reply_type(kind: type[Command[Any]]) -> Any:
    return get_args(cast(Any, kind).__orig_bases__[0])[0]
