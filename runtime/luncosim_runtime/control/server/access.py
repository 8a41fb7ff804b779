"""Who may use the HTTP API. Loopback alone is not enough: hosts are shared, and browsers reach it too."""

import os
import re
import secrets
from collections.abc import Mapping

import msgspec

from luncosim_core.commands import CommandError
from luncosim_core.registry import ApiAccess, token_path

ADDRESS = "127.0.0.1"
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:[0-9]+)?", re.IGNORECASE)  # a tunnel may use another port


def grant(run: str, port: int) -> ApiAccess:
    path = token_path(run)
    access = ApiAccess(f"http://{ADDRESS}:{port}", str(path), secrets.token_hex(32), secrets.token_hex(32))
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        file.write(msgspec.json.encode(access))
    return access


def admit(access: ApiAccess, headers: Mapping[str, str]) -> bool:
    """Gives whether the client is read-only. Raises CommandError if it may not come in."""
    host = headers.get("Host", "")
    if not _OWN_HOST.fullmatch(host):
        raise CommandError(f"the Host header is foreign; use {ADDRESS} or localhost", CommandError.FORBIDDEN)
    if headers.get("Origin", f"http://{host}") != f"http://{host}":
        raise CommandError("the Origin header is foreign; web pages cannot use this API", CommandError.FORBIDDEN)
    scheme, _, token = headers.get("Authorization", "").partition(" ")
    given = token.strip().encode(errors="replace")
    full, readonly = (secrets.compare_digest(given, each.encode()) for each in (access.token, access.readonly_token))
    if scheme.lower() != "bearer" or not (full or readonly):
        message = "send `Authorization: Bearer TOKEN`, with a token from the run's token file"
        raise CommandError(message, CommandError.UNAUTHORIZED)
    return not full
