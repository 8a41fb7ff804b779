"""Remembers the sources that each compiled program was seen with, since a copy resets the files' times."""

import os
from collections.abc import Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from luncosim_core.folders import state_folder, write_whole
from luncosim_runtime.cosim.built_from import BUILD_FILES, code_of

_REBUILT_S = 0.01  # a compiler takes longer, and a copy mostly less


def edited_since_built(program: Path, sources: Sequence[Path]) -> Path | None:
    """A source whose code has changed while the program has not, unless that was clearly built afterwards."""
    built, content = program.stat().st_mtime, sha256(program.read_bytes()).digest()
    for source in (it for it in sources if it.name not in BUILD_FILES):
        name = os.fsencode(os.path.relpath(source, program.parent))
        code = sha256(b"".join(code_of(source).split())).hexdigest().encode()
        with suppress(OSError):  # with no state folder, only the files' times tell
            note = state_folder("builds") / sha256(content + name).hexdigest()
            seen = note.read_bytes().split() if note.exists() else []
            if code not in seen:
                if seen and built < source.stat().st_mtime + _REBUILT_S:
                    return source
                write_whole(note, b"\n".join((*seen, code)))
    return None
