"""The `assets` command: what a Twin's Assets.toml lists, and fetching it on request."""

from argparse import Namespace
from pathlib import Path

from luncosim_core.diagnostics import Diagnostic, InputError, Location, advice, error, warning
from luncosim_core.launch import Launch
from luncosim_runtime.scene.assets import library_folders
from luncosim_runtime.scene.downloads import LIST, Download, listed_downloads, standard_downloads
from luncosim_runtime.scene.fetch import fetch
from luncosim_runtime.scene.twin import find_twin, twin_folder
from luncosim_tui.cli.output import Output, shortened


def list_or_fetch(options: Namespace, launch: Launch, output: Output) -> int:
    standard = standard_downloads()
    folder = Path(launch.target or twin_folder(Path()) or "")
    owner = library_folders(folder)[0] if folder.is_dir() else find_twin(launch.target).root
    downloads = listed_downloads(owner)
    chosen = [] if options.fetch is None else _chosen(downloads, standard, options.fetch, owner)
    diagnostics: list[Diagnostic] = []
    for download in chosen:
        try:
            # One that is named is fetched afresh, which also mends a damaged copy.
            if options.fetch or download.state() in ("missing", "outdated"):
                diagnostics += [*fetch(download, output.progress), *_recipe_warnings(download)]
        except InputError as problem:
            diagnostics += problem.diagnostics
    downloads += [it for it in standard if it in chosen or not (launch.target or twin_folder(Path()))]
    failed = any(item.severity == "error" for item in diagnostics)
    reply = {"status": "fault" if failed else "ok", "assets": list(map(_facts, downloads)), "diagnostics": diagnostics}
    output.reply(reply, output.table(list(map(_row, downloads))) or f"{owner} lists no downloads in an {LIST}")
    output.diagnostics(diagnostics)
    return int(failed)


def _chosen(listed: list[Download], standard: list[Download], keys: list[str], owner: Path) -> list[Download]:
    """The standard library's releases are fetched only by name."""
    own = [download.key for download in listed]
    downloads = [*listed, *(download for download in standard if keys and download.key not in own)]
    known = [download.key for download in downloads]
    for key in keys:
        if key not in known:
            fix = advice(key, known, f"there are {', '.join(known)}. A Twin is named before --fetch")
            raise InputError(error("bad-option", f"{owner} lists no asset {key}; {fix}", Location("--fetch")))
    return [download for download in downloads if not keys or download.key in keys]


def _recipe_warnings(download: Download) -> list[Diagnostic]:
    if download.entry.process is None:
        return []
    message = (
        f"{download.key} has a process recipe, which is not run; make {download.output or 'its output'} in LunCoSim"
    )
    return [warning("not-processed", message, download.locate())]


def _facts(download: Download) -> dict[str, object]:
    entry = download.entry
    return {
        "key": download.key,
        "name": entry.name,
        "url": entry.url,
        "version": entry.version,
        "sha256": entry.sha256,
        "state": download.state(),
        "path": str(download.path),
        "has_recipe": entry.process is not None,
    }


def _row(download: Download) -> list[str]:
    entry = download.entry
    notes = ["no checksum"] * (not entry.sha256) + ["recipe is not run"] * (entry.process is not None)
    where = f"{shortened(str(download.path))} from {entry.url}"
    return [download.state(), download.key, f"{entry.name}: {where}" + f" ({', '.join(notes)})" * bool(notes)]
