"""A large file is known by its digest, which is worked out once for each version of the file."""

import hashlib
import time
from pathlib import Path

from luncosim_core.folders import read_cache, write_cache

LARGE_BYTES = 16 * 2**20
_SETTLED_NS = 2 * 10**9  # the coarsest clock of a file system; until then, an edit may leave the same times


def file_digest(file: Path) -> str:
    """Its SHA-256. No edit can put back the time at which a file's status changed."""
    status = file.stat()
    version = status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    key = "-".join(map(str, version))
    is_kept = status.st_size > LARGE_BYTES and time.time_ns() - status.st_ctime_ns > _SETTLED_NS
    if is_kept and (known := read_cache("digests", key)):
        return known.decode()
    with file.open("rb") as stream:
        digest = hashlib.file_digest(stream, "sha256").hexdigest()
    if is_kept:
        write_cache("digests", key, digest.encode())
    return digest


def reference(size: int, digest: str) -> bytes:
    """What records and evidence hold in place of a large file."""
    return f"This file is not in the record. It has {size} bytes, and its SHA-256 is {digest}\n".encode()


def content_or_reference(file: Path) -> bytes:
    size = file.stat().st_size
    return reference(size, file_digest(file)) if size > LARGE_BYTES else file.read_bytes()
