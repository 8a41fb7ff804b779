"""Builds small Twins for tests, and runs them."""

import json
from pathlib import Path
from textwrap import dedent

import numpy as np

from luncosim_core.launch import Launch
from luncosim_runtime.control.jobs.headless import run_scene
from luncosim_runtime.record.reader import Record
from luncosim_tui.cli import main

HEADER = '#usda 1.0\n(\n    upAxis = "Y"\n    metersPerUnit = 1\n)\n'
MANIFEST = 'name = "test"\nversion = "1"\n\n[usd]\ndefault_scene = "scene.usda"\n'
MOON = '\ndef PhysicsScene "Gravity"\n{\n    float physics:gravityMagnitude = 1.62\n}\n'


def write_twin(folder, scene, files=None, header=HEADER):
    """A Twin whose scene.usda holds these prims, with any other files by name. Bodies get a `MOON` if need be."""
    texts = " ".join([scene, *(files or {}).values()])
    moon = MOON if "RigidBodyAPI" in texts and "PhysicsScene" not in texts else ""
    for name, text in {"twin.toml": MANIFEST, "scene.usda": header + dedent(scene) + moon, **(files or {})}.items():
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


def prim(name, *lines, kind="Scope", meta=""):
    """A prim's text, with one line for each attribute or child."""
    return "\n".join([f'def {kind} "{name}"' + (f" (\n{meta}\n)" if meta else ""), "{", *lines, "}", ""])


def over(name, *lines, meta=""):
    return prim(name, *lines, kind="", meta=meta).replace("def ", "over", 1)


def program(name, file, *lines):
    source = f"uniform asset info:sourceAsset = @{file}@"
    return prim(name, source, *lines, meta='prepend apiSchemas = ["LunCoProgramAPI"]')


def wire(sink, *sources):
    return f"double {sink}.connect = [{', '.join(f'<{source}>' for source in sources)}]"


def event(name, source, *lines):
    attributes = wire("inputs:trigger", source), f'token lunco:event:name = "{name}"', *lines
    return prim(name.capitalize(), *attributes, kind="LunCoEvent")


def ticking(seconds):
    return prim("Clock", f"double lunco:physics:tick = {seconds}", kind="PhysicsScene")


# Few and shared, as each different model costs a compilation.
MODELS = {
    "Ramp.mo": "model Ramp\n  output Real y;\nequation\n  y = time;\nend Ramp;",
    "Gain.mo": "model Gain\n  parameter Real k = 1;\n  parameter Real b = 0;\n  input Real u;\n  output Real y;\n"
    "equation\n  y = k * u + b;\nend Gain;",
    "Inverse.mo": "model Inverse\n  input Real u;\n  output Real y;\nequation\n  y = 1 / u;\nend Inverse;",
}


def problems(capsys, *words):
    """Each error of `check`, as its code, its file's name and the text of its line."""
    code, report = command(capsys, "check", *words)
    errors = [item for item in report["diagnostics"] if item["severity"] == "error"]
    assert code == (2 if errors else 0), errors
    return [(item["code"], Path(item.get("file", "")).name, line_of(item)) for item in errors]


def line_of(diagnostic):
    if "line" not in diagnostic:
        return ""
    lines = Path(diagnostic["file"]).read_text(errors="replace").split("\n")
    return lines[diagnostic["line"] - 1].strip()
