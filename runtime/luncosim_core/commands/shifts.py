"""Who is at a run's consoles, and who holds control."""

import pwd
import re

from luncosim_core.commands.base import Command

NAME_RULE = "up to 32 letters, digits, spaces and . _ - ' @"
_NAME = re.compile(r"\w[\w .'@\u0300-\u036f-]{0,31}")


class TakeControl(Command[None], frozen=True):
    """Become the one operator whose commands the run takes. Taking it from another needs `force`."""

    changes_run = operators_only = True
    needs_control = False
    force: bool = False


class GiveUpControl(Command[None], frozen=True):
    """Leave control to whoever takes it next."""

    changes_run = operators_only = True


def is_name(text: str) -> bool:
    return bool(_NAME.fullmatch(text))


def account_of(uid: int) -> str:
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        return f"uid {uid}"


def known_as(account: str, name: str) -> str:
    """The account comes first, since it is the part that a client cannot choose."""
    return f"{account} ({name})" if name else account
