"""Builds small Twins for tests, and runs them."""

import json
from pathlib import Path
from textwrap import dedent

import numpy as np

from luncosim_core.launch import Launch
from luncosim_runtime.control.headless import run_scene
from luncosim_runtime.record.reader import Record
from luncosim_tui.cli import main

HEADER = '#usda 1.0\n(\n    upAxis = "Y"\n    metersPerUnit = 1\n)\n'
MANIFEST = 'name = "test"\nversion = "1"\n\n[usd]\ndefault_scene = "scene.usda"\n'


def write_twin(folder, scene, files=None, header=HEADER):
    """A Twin whose scene.usda holds these prims, with any other files by name."""
    for name, text in {"twin.toml": MANIFEST, "scene.usda": header + dedent(scene), **(files or {})}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(dedent(text), encoding="utf-8")
    return folder


def run(target, until=None, **options):
    return run_scene(Launch(str(target), until, **options))


def samples(outcome):
    """Each port's value at every tick, read back from the record, and `time`."""
    with Record(Path(outcome.record)) as record:
        rows = np.concatenate([block for _, block in record.blocks()])
        columns = {port.name: rows[:, slot] for slot, port in enumerate(record.ports)}
        return columns | {"time": np.arange(len(rows)) * record.meta["tick_s"]}


def command(capsys, *words):
    """The exit code and JSON of a command line."""
    code = main([*map(str, words), "--json"])
    return code, json.loads(capsys.readouterr().out)
