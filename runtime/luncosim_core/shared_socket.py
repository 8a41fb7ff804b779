"""A run's second socket, for the accounts of a group.

It lies in a folder that outlasts a logout and lets only a file's owner replace it. Its name cannot be guessed, so no
one can take it first, and the kernel says who owns it and who may connect.
"""

import grp
import os
import re
import secrets
import socket
import stat
import struct
from contextlib import chdir, suppress
from pathlib import Path

from msgspec import Struct

from luncosim_core.commands.shifts import account_of
from luncosim_core.diagnostics import InputError, error

_NAME = re.compile(r"luncosim-tui-([0-9a-f]{6})-[0-9a-f]{16}\.sock")
_CREDENTIALS = struct.Struct("iII")  # pid, uid, gid


class SharedSocket(Struct, frozen=True):
    run: str
    owner: str
    path: Path


def group_to_admit(name: str) -> int:
    """Its id. Raises InputError unless a run can be shared with it."""
    try:
        group = grp.getgrnam(name).gr_gid
    except (KeyError, ValueError):
        raise InputError(error("bad-group", f"there is no group {name}; `id -Gn` lists yours")) from None
    if os.geteuid() != 0 and group not in _own_groups():
        raise InputError(error("bad-group", f"you are not in the group {name}; join it, and log in again"))
    folder = _folder()
    is_usable = folder.is_dir() and os.access(folder, os.W_OK)
    if not is_usable or (folder.stat().st_mode & (stat.S_IWGRP | stat.S_IWOTH) and not _is_sticky(folder)):
        message = f"{folder} is no safe place for a shared socket; set LUNCOSIM_SHARED_DIR to a folder of mode 1777"
        raise InputError(error("bad-group", message))
    return group


def listen_for_group(run: str, name: str) -> socket.socket:
    group, listener = group_to_admit(name), socket.socket(socket.AF_UNIX)
    address = _folder() / f"luncosim-tui-{run}-{secrets.token_hex(8)}.sock"
    with chdir(address.parent):  # a socket's whole address may hold only about 100 bytes
        listener.bind(address.name)
    os.chown(address, -1, group)
    address.chmod(0o660)
    listener.listen()
    return listener


def remove_shared(run: str) -> None:
    for found, path, facts in _sockets():
        if found == run and facts.st_uid == os.geteuid():
            path.unlink(missing_ok=True)


def shared_sockets() -> list[SharedSocket]:
    """Other accounts', oldest first. Only a member can give a file to a group, so no stranger's is among them."""
    groups = _own_groups()
    return [
        SharedSocket(run, account_of(facts.st_uid), path)
        for run, path, facts in sorted(_sockets(), key=lambda found: found[2].st_mtime)
        if facts.st_uid != os.geteuid() and facts.st_gid in groups
    ]


def peer_uid(connection: socket.socket) -> int:
    return int(_CREDENTIALS.unpack(connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size))[1])


def _sockets() -> list[tuple[str, Path, os.stat_result]]:
    found = []
    for path in _folder().glob("luncosim-tui-*.sock"):
        with suppress(OSError):
            if (name := _NAME.fullmatch(path.name)) and stat.S_ISSOCK((facts := path.lstat()).st_mode):
                found.append((name[1], path, facts))
    return found


def _folder() -> Path:
    return Path(os.environ.get("LUNCOSIM_SHARED_DIR") or "/var/tmp").absolute()


def _is_sticky(folder: Path) -> bool:
    return bool(folder.stat().st_mode & stat.S_ISVTX)


def _own_groups() -> set[int]:
    return {os.getegid(), *os.getgroups()}
