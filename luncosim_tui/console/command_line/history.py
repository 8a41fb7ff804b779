"""The lines that were typed before, in this console or an earlier one."""

from contextlib import suppress

from luncosim_core.folders import state_folder, write_whole

_KEPT = 200


def past_lines() -> list[str]:
    """Oldest first."""
    try:
        return (state_folder("console") / "history").read_text("utf-8", "replace").splitlines()
    except OSError:
        return []


def remember(line: str) -> None:
    lines = [*(past for past in past_lines() if past != line), line][-_KEPT:]
    with suppress(OSError):  # a command must not fail for want of a history
        write_whole(state_folder("console") / "history", "\n".join(lines).encode())
