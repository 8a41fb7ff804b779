"""Runs each USD file with a rigid body in a folder, unedited, and says why those that do not run do not."""

import argparse
import io
import json
import os
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

from pxr import Tf, Usd, UsdPhysics

from luncosim_tui.cli import main as command


def has_body(file: Path) -> bool:
    try:
        stage = Usd.Stage.Open(str(file))
    except Tf.ErrorException:
        return False
    return any(prim.HasAPI(UsdPhysics.RigidBodyAPI) for prim in stage.Traverse(Usd.TraverseInstanceProxies()))


def errors_of(file: Path, seconds: float) -> list[str]:
    with redirect_stdout(io.TextIOWrapper(reply := io.BytesIO())):
        code = command(["run", str(file), "--until", str(seconds), "--json"])
        diagnostics = json.loads(reply.getvalue())["diagnostics"]
    found = [item["message"] for item in diagnostics if item["severity"] == "error"]
    return (found or [f"exit code {code}"]) if code else []


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--until", type=float, default=1, help="simulated seconds for each file")
    options = parser.parse_args()
    files = [file for file in sorted(options.folder.rglob("*.usd*")) if has_body(file)]
    ran = 0
    with TemporaryDirectory() as records:
        os.environ["XDG_STATE_HOME"] = records
        for file in files:
            errors = errors_of(file, options.until)
            ran += not errors
            if errors:
                print(
                    f"{file.relative_to(options.folder)}: {len(errors)} errors", *errors[:8], sep="\n    ", flush=True
                )
    print(f"{ran} of {len(files)} files run for {options.until:g} s.")


if __name__ == "__main__":
    main()
