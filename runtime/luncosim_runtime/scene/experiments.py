"""The scene that stands for a Modelica model which is run alone. All that varies in it is set as `--set` would."""

import os
import re
from collections.abc import Collection
from pathlib import Path

from luncosim_core.launch import Launch

PRIM = "/Model"
CLASS = f"{PRIM}.info:sourceAsset:subIdentifier"
START = f"{PRIM}.lunco:program:startTime"
TOLERANCE = f"{PRIM}.lunco:program:tolerance"
TICK = "/Clock.lunco:physics:tick"
CASE_SUFFIX = ".verify.yaml"
_NOTHING = '#usda 1.0\ndef Scope "Analysis"\n{\n}\n'
PACKAGE = "package.mo"
_QUALIFIED = re.compile(r"[A-Za-z_]\w*(\.\w+)*\.[A-Z]\w*")
_SCENE = """#usda 1.0

def PhysicsScene "Clock"
{{
    double lunco:physics:tick = 1
}}

def Scope "Model" (
    prepend apiSchemas = ["LunCoProgramAPI"]
)
{{
    uniform asset info:sourceAsset = @@@{file}@@@
    uniform token info:sourceAsset:subIdentifier = ""
    double lunco:program:startTime = 0
    double lunco:program:tolerance = 1e-6
}}
"""


def is_experiment(launch: Launch) -> bool:
    """Whether it names a model: by its file, its package's folder or its full name."""
    path = Path(launch.target)
    is_package = os.path.isfile(path / PACKAGE) and not os.path.lexists(path / "twin.toml")  # noqa: PTH113
    return bool(
        launch.model or (launch.target and (path.suffix == ".mo" or is_package or is_class_name(launch.target)))
    )


def is_class_name(target: str) -> bool:
    return bool(_QUALIFIED.fullmatch(target)) and not os.path.lexists(target)


def generated_scene(file: Path, targets: Collection[str]) -> str:
    """Empty for a file that is to be read as a scene itself. A case that runs nothing is its own, empty scene."""
    if file.name.endswith(CASE_SUFFIX):
        return _NOTHING
    return _SCENE.format(file=file.name.replace("@@@", r"\@@@")) if file.suffix == ".mo" and TICK in targets else ""
