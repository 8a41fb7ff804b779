"""A Twin's git revision. A repository's configuration can name programs, so git is never shown it."""

import hashlib
import os
import re
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from luncosim_core.diagnostics import InputError
from luncosim_core.large_files import file_digest
from luncosim_core.text import read_source

_COMMIT = re.compile("[0-9a-f]{40}")
_BRANCH = re.compile(r"ref: (refs(?:/[^/.\0][^/\0]*)+)")
_SYMBOLIC_LINK, _SUBMODULE = b"120000", b"160000"
_MOST_SECONDS = 10


def revision_of(root: Path, sources: Iterable[Path]) -> str:
    """Empty if no commit holds the Twin. It says if a tracked file differs, or if one of `sources` is untracked."""
    root = root.resolve()
    top = next((folder for folder in (root, *root.parents) if (folder / ".git").exists()), None)
    if not top or not (found := _checked_out(top)):
        return ""
    commit, objects = found
    try:
        blobs = _blobs(commit, objects, root.relative_to(top))
    except (OSError, subprocess.SubprocessError):
        return f"{commit[:12]}, not checked for edits"
    tracked = {top / name for name in blobs}
    is_edited = any(file.resolve().is_relative_to(root) and file.resolve() not in tracked for file in sources)
    is_edited = is_edited or any(blob and not _holds(top / name, blob) for name, blob in blobs.items())
    return f"{commit[:12]}{', with edits that are not committed' * is_edited}" if blobs else ""


def _checked_out(top: Path) -> tuple[str, Path] | None:
    """The commit, and the folder of objects."""
    own = common = top / ".git"
    if own.is_file():
        own = common = (top / _text(own).removeprefix("gitdir: ").replace("\0", "")).resolve()
        if own.parent.name == "worktrees" and _text(own / "gitdir") == str(top / ".git"):
            common = own.parent.parent
        elif not any(own.is_relative_to(folder / ".git" / "modules") for folder in top.parents):
            return None  # it names a repository that does not name it
    elif own.is_symlink():
        return None
    commit = _text(own / "HEAD")
    if branch := _BRANCH.fullmatch(commit):
        packed = (line[:40] for line in _text(common / "packed-refs").splitlines() if line[41:] == branch[1])
        commit = _text(common / branch[1]) or next(packed, "")
    return (commit, common / "objects") if _COMMIT.fullmatch(commit) else None


def _text(file: Path) -> str:
    with suppress(InputError):
        return read_source(file).strip()
    return ""


def _blobs(commit: str, objects: Path, folder: Path) -> dict[str, str]:
    """Each file's id, or an empty one for a link. Git lists them from an empty repository of ours."""
    with TemporaryDirectory() as empty:
        Path(empty, "refs").mkdir()
        Path(empty, "HEAD").write_text(commit)
        environment = {
            "PATH": os.environ.get("PATH", os.defpath),
            "GIT_DIR": empty,
            "GIT_OBJECT_DIRECTORY": str(objects),
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_LITERAL_PATHSPECS": "1",
        }
        command = ["git", "ls-tree", "-rz", commit, "--", *[folder.as_posix()] * bool(folder.parts)]
        listing = subprocess.run(
            command, cwd=empty, env=environment, capture_output=True, check=True, timeout=_MOST_SECONDS
        ).stdout
    rows = (line.partition(b"\t") for line in listing.split(b"\0")[:-1])
    return {
        os.fsdecode(name): "" if facts.startswith((_SYMBOLIC_LINK, _SUBMODULE)) else facts[-40:].decode()
        for facts, _, name in rows
    }


def _holds(file: Path, blob: str) -> bool:
    """As it is, with Unix line ends, or as Git LFS points to it."""
    if file.resolve() != file or not file.is_file():
        return False
    size = file.stat().st_size
    with file.open("rb") as stream:
        if hashlib.file_digest(stream, lambda: hashlib.sha1(b"blob %d\0" % size)).hexdigest() == blob:
            return True
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{file_digest(file)}\nsize {size}\n"
    forms = (text.encode() for text in (pointer, *_unix_text(file)))
    return any(hashlib.sha1(b"blob %d\0%b" % (len(form), form)).hexdigest() == blob for form in forms)


def _unix_text(file: Path) -> Iterable[str]:
    with suppress(InputError):
        yield read_source(file)
