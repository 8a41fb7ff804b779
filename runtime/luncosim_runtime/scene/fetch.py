"""Downloads what an Assets.toml lists. Only `luncosim-tui assets --fetch` comes here."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from luncosim_core.diagnostics import Diagnostic, InputError, error, warning
from luncosim_core.folders import write_whole
from luncosim_runtime.scene.archives import ArchiveError, unpack
from luncosim_runtime.scene.downloads import Download

MAX_DOWNLOAD_BYTES = 16 * 2**30
_TIMEOUT = httpx.Timeout(120, connect=30)  # some servers compute before they answer
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class _DownloadError(Exception):
    pass


def fetch(download: Download, progress: Callable[[str], None]) -> list[Diagnostic]:
    """Returns warnings. On any failure, what was in place before stays as it was."""
    try:
        _require_no_link_out(download)
        download.cache.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".fetching-", dir=download.cache) as folder:
            notes = _install(download, Path(folder), progress)
    except (_DownloadError, ArchiveError, OSError) as problem:
        fix = "" if isinstance(problem, _DownloadError) else "; check its url and extract, and the disk"
        message = f"{download.key} was not fetched: {problem}{fix}"
        raise InputError(error("fetch-failed", message, download.locate())) from None
    return [warning(code, f"{download.key} {note}", download.locate()) for code, note in notes.items()]


def _require_no_link_out(download: Download) -> None:
    """A Twin may come with links in its .cache, or as its .cache."""
    for folder in (download.path.parent, download.receipt.parent):
        if not Path(os.path.realpath(folder)).is_relative_to(download.cache):
            raise _DownloadError(f"a link leads {folder} out of the cache; remove the link")


def _install(download: Download, scratch: Path, progress: Callable[[str], None]) -> dict[str, str]:
    entry, ready, notes = download.entry, scratch / "download", {}
    digest = _receive(download, ready, progress)
    if not entry.sha256:
        fix = "a Twin's Assets.toml can pin it with" if download.is_built_in else "add"
        notes["no-checksum"] = f'has no checksum, so it was not verified; if you trust it, {fix} sha256 = "{digest}"'
    elif digest != entry.sha256:
        raise _DownloadError(f"its sha256 is {digest}, not {entry.sha256}; check the url and the checksum")
    if download.is_unpacked:
        progress(f"unpacking {download.key}")
        ready, left_out = unpack(ready, scratch / "unpacked", entry.extract)
        if left_out:
            notes["links-left-out"] = (
                f"has {len(left_out)} links or devices, such as {left_out[0]}, which were left out"
            )
    if download.path.is_dir() and download.state() == "present":
        raise _DownloadError(f"{download.path} is a folder that this command did not make; move it away")
    download.path.parent.mkdir(parents=True, exist_ok=True)
    if download.path.exists() and (download.path.is_dir() or ready.is_dir()):
        download.path.rename(scratch / "replaced")
    ready.replace(download.path)
    write_whole(download.receipt, download.identity)
    return notes


def _receive(download: Download, file: Path, progress: Callable[[str], None]) -> str:
    """Returns the SHA-256 of what it wrote."""
    digest, size, shown = hashlib.sha256(), 0, -1
    too_large = _DownloadError(f"it is larger than {MAX_DOWNLOAD_BYTES / 2**30:g} GiB; download it by hand")
    try:
        url = httpx.URL(download.entry.url)
        with (
            httpx.Client(timeout=_TIMEOUT, follow_redirects=True, trust_env=url.host not in _LOOPBACK) as client,
            client.stream("GET", url, headers={"Accept-Encoding": "identity"}) as answer,
            file.open("wb") as content,
        ):
            if answer.status_code != httpx.codes.OK:
                raise _DownloadError(f"the server answered {answer.status_code} {answer.reason_phrase}; check the url")
            if int(answer.headers.get("Content-Length", 0)) > MAX_DOWNLOAD_BYTES:
                raise too_large
            # Some servers call a .tar.gz gzip-encoded, and the checksum is of the file that they hold.
            for chunk in answer.iter_raw() if url.path.endswith("gz") else answer.iter_bytes():
                size += len(chunk)
                if size > MAX_DOWNLOAD_BYTES:
                    raise too_large
                digest.update(chunk)
                content.write(chunk)
                if size >> 20 > shown:
                    shown = size >> 20
                    progress(f"fetching {download.key}: {shown} MiB")
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as problem:
        reason = str(problem) or type(problem).__name__
        raise _DownloadError(f"the download failed ({reason}); check the url and the network") from None
    return digest.hexdigest()
