"""`schemas`: the JSON Schemas with which an editor checks a Twin's files."""

import json
from argparse import Namespace
from pathlib import Path

from luncosim_core.launch import Launch
from luncosim_runtime.study.schemas import schemas
from luncosim_tui.cli.output import Output

FOLDER = ".schemas"


def schema_texts() -> dict[str, str]:
    """By path from the Twin's folder."""
    return {f"{FOLDER}/{name}": json.dumps(schema, indent=2) + "\n" for name, schema in schemas().items()}


def write_schemas(options: Namespace, launch: Launch, output: Output) -> int:
    files = {Path(options.folder, name): text for name, text in schema_texts().items()}
    Path(options.folder, FOLDER).mkdir(exist_ok=True)
    for file, text in files.items():
        file.unlink(missing_ok=True)  # it may be a link to some other file
        file.write_text(text, encoding="utf-8")
    written = list(map(str, files))
    output.reply({"status": "ok", "files": written, "diagnostics": []}, "\n".join(f"wrote {it}" for it in written))
    return 0
