"""An environment variable that a program has read, as an address that evidence keeps."""

import os
from hashlib import sha256

VARIABLE = "env://"


def address_of(name: str) -> str:
    """With a digest of its value now. The value itself may be a secret."""
    return f"{VARIABLE}{name}={sha256(ascii(os.environ.get(name)).encode()).hexdigest()[:16]}"


def name_in(address: str) -> str:
    return address.removeprefix(VARIABLE).rpartition("=")[0]
