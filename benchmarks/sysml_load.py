"""How `coverage` grows with a model's size, and how fast a model loads beside another parser.

python benchmarks/sysml_load.py [MODEL_FOLDER --peer sysmlpy|longeron --peer-python PATH]
"""

import argparse
import gc
import io
import subprocess
import sys
import tempfile
import time
from contextlib import redirect_stdout
from pathlib import Path

from luncosim_tui.cli import main as command_line

SIZES = (1000, 10_000)
MOST_GROWTH = 12
LEAST_LEAD = 20

# Each gives `load`, which reads all the files and raises if it does not accept one.
_LOADERS = {
    "luncosim": "from luncosim_sysml import load_model\ndef load(files): assert not load_model(files)[1]",
    "sysmlpy": "import sysmlpy\ndef load(files): [sysmlpy.loads(file.read_text('utf-8')) for file in files]",
    "longeron": "import longeron\ndef load(files): [longeron.loads(file.read_text('utf-8')) for file in files]",
}
_TIMER = """
import pathlib, sys, time
files = sorted(pathlib.Path(sys.argv[1]).rglob("*.sysml"))
start = time.process_time()
load(files)
print(time.process_time() - start)
"""


def write_model(folder: Path, count: int) -> None:
    """Each requirement has a limit, a part that satisfies it and a derivation. One case measures half of them."""
    lines = [
        "package Big { private import ISQ::*; private import SI::*; private import RequirementDerivation::*;",
        "part def Unit { attribute mass : MassValue; }",
        "requirement def Limit { subject s : Unit; attribute cap : MassValue; require constraint { s.mass <= cap } }",
    ]
    for n in range(count):
        lines += [
            f"part unit{n} : Unit; satisfy r{n} by unit{n};",
            f"requirement <R{n}> r{n} : Limit {{ doc /* It is light. */ subject = unit{n}; :>> cap = {n} [kg]; }}",
            f"#derivation connection {{ end #original ::> r{n // 10}; end #derive ::> r{n}; }}" if n else "",
        ]
    (folder / "big.sysml").write_text("\n".join([*lines, "}"]))
    (folder / "scene.usda").write_text("#usda 1.0\n")
    ids = ", ".join(f"R{n}" for n in range(count))
    measures = "".join(f"  R{n}.s.mass: {{port: /Unit{n}.mass}}\n" for n in range(0, count, 2))
    (folder / "big.verify.yaml").write_text(f"case: All\nscene: scene.usda\nverifies: [{ids}]\nmeasures:\n{measures}")


def coverage_seconds(count: int) -> float:
    """The best of three, in processor time, so without the imports."""
    with tempfile.TemporaryDirectory() as folder:
        write_model(Path(folder), count)
        times = []
        for _ in range(3):
            gc.collect()
            with redirect_stdout(printed := io.StringIO()):
                start = time.process_time()
                command_line(["coverage", folder])
                times.append(time.process_time() - start)
            assert f"0 of {count} requirements pass" in printed.getvalue()
            assert f"unbound ({count // 2})" in printed.getvalue()
    return min(times)


def load_seconds(python: str, loader: str, folder: str, timeout: float) -> float:
    """One load in a new process, without its imports, in processor time."""
    command = [python, "-c", _LOADERS[loader] + _TIMER, folder]
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=timeout, check=False)
    except subprocess.TimeoutExpired:
        sys.exit(f"{loader} took more than {timeout:g} s; raise --timeout")
    if done.returncode:
        sys.exit(f"{loader} does not accept the model; it says:\n{done.stderr[-500:]}")
    seconds = float(done.stdout.split()[-1])
    print(f"{loader} loads it in {seconds:.3f} s")
    return seconds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", metavar="MODEL_FOLDER")
    parser.add_argument("--peer", choices=("sysmlpy", "longeron"), default="longeron")
    parser.add_argument("--peer-python", metavar="PATH", help="an interpreter that has the peer installed")
    parser.add_argument("--timeout", type=float, default=600, metavar="SECONDS")
    options = parser.parse_args()
    small, large = map(coverage_seconds, SIZES)
    print(f"coverage: {SIZES[0]} requirements {small:.2f} s, {SIZES[1]} {large:.2f} s")
    print(f"{large / small:.1f} times (target at most {MOST_GROWTH})")
    is_met = large / small <= MOST_GROWTH
    if options.folder:
        ours = load_seconds(sys.executable, "luncosim", options.folder, options.timeout)
        if options.peer_python:
            theirs = load_seconds(options.peer_python, options.peer, options.folder, options.timeout)
            print(f"{theirs / ours:.0f} times faster (target at least {LEAST_LEAD})")
            is_met &= theirs / ours >= LEAST_LEAD
    return int(not is_met)


if __name__ == "__main__":
    sys.exit(main())
