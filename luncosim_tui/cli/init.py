"""`init`: a small Twin that works, to start from."""

import os
import re
import shlex
from argparse import Namespace
from pathlib import Path

from luncosim_core.diagnostics import Location, error
from luncosim_core.launch import Launch
from luncosim_tui.cli.output import Output
from luncosim_tui.cli.schemas import schema_texts

_TEMPLATE = Path(__file__).with_name("template")
_TEMPLATE_NAME = '"my-twin"'
_FILES = {
    "twin.toml": "makes the folder a Twin",
    "descent.usda": "the scene: a lander, its wires and an event",
    "models/Engine.mo": "its engine, in Modelica",
    "descent.rhai": "the script that lights the engine",
    "requirements/descent.sysml": "a requirement, in SysML v2",
    "requirements/descent.verify.yaml": "the case that verifies it",
}
_NEXT_STEPS = {
    "luncosim-tui": "fly it in the console",
    "luncosim-tui run": "run it headless",
    "luncosim-tui check": "find mistakes after an edit",
    "luncosim-tui verify": "bring each requirement's status up to date",
}


def init(options: Namespace, launch: Launch, output: Output) -> int:
    folder = Path(options.folder)
    schemas = schema_texts()
    if obstacles := _obstacles(folder, [*_FILES, *schemas]):
        message = "this exists already, so nothing was written; name a new or empty folder"
        return output.refuse(error("exists", message, Location(str(path))) for path in obstacles)
    name = "-".join(re.findall(r"\w+", folder.resolve().name)) or "twin"
    texts = {it: (_TEMPLATE / it).read_text(encoding="utf-8").replace(_TEMPLATE_NAME, f'"{name}"') for it in _FILES}
    texts |= schemas
    for file, text in texts.items():
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        with (folder / file).open("x", encoding="utf-8") as stream:
            stream.write(text)
    reply = {"status": "ok", "name": name, "folder": str(folder.resolve()), "files": list(texts), "diagnostics": []}
    output.reply(reply, _welcome(folder, name))
    return 0


def _obstacles(folder: Path, names: list[str]) -> list[Path]:
    """What stands where a file or a folder must go. A link that leads nowhere counts."""
    files = [folder / name for name in names]
    folders = sorted({parent for file in files for parent in file.parents})
    return [path for path in (*files, *(path for path in folders if not path.is_dir())) if os.path.lexists(path)]


def _welcome(folder: Path, name: str) -> str:
    def listed(jobs: dict[str, str]) -> str:
        return Output.table([("", *row) for row in jobs.items()])

    word = f"./{folder}" if str(folder).startswith("-") else str(folder)
    enter = "" if folder.samefile(".") else f"  cd {shlex.quote(word)}\n"
    return (
        f"Made the Twin {name}:\n{listed(_FILES)}\n\nNext:\n{enter}{listed(_NEXT_STEPS)}\n\n"
        "The manual's tutorial (docs/tutorial.md) goes on from here."
    )
