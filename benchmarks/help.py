"""How long `--help` takes beside a bare interpreter's start, from a wheel installed in a new environment.

python benchmarks/help.py [--python PATH]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import venv
from pathlib import Path
from statistics import median

ROUNDS = 40
MOST_TIMES = 3
LINES = ("--help", "run --help", "--version")


def install(folder: Path) -> Path:
    """The new environment's interpreter."""
    venv.create(folder, with_pip=True)
    python, root = folder / "bin" / "python", Path(__file__).parents[1]
    pip = [python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*pip, "--constraint", root / "constraints.txt", root], check=True)
    return python


def processor_seconds(command: list[str]) -> float:
    quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    _, status, usage = os.wait4(os.posix_spawn(command[0], command, os.environ, file_actions=quiet), 0)
    if status:
        sys.exit(f"{' '.join(command)} failed")
    return usage.ru_utime + usage.ru_stime


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", type=Path, metavar="PATH", help="an interpreter that has the wheel installed")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        python = options.python or install(Path(folder))
        program = str(python.with_name("luncosim-tui"))
        commands = [[str(python), "-c", "pass"], *([program, *line.split()] for line in LINES)]
        # In turns, so that a busy moment falls on all alike.
        rounds = [[processor_seconds(command) for command in commands] for _ in range(ROUNDS)]
    bare, *times = map(median, zip(*rounds, strict=True))
    print(f"python -c pass: {bare * 1000:.1f} ms of processor time, the median of {ROUNDS}")
    for line, seconds in zip(LINES, times, strict=True):
        target = f" (target at most {MOST_TIMES})" * (line == "--help")
        print(f"luncosim-tui {line}: {seconds * 1000:.1f} ms, {seconds / bare:.1f} times{target}")
    return int(times[0] / bare > MOST_TIMES)


if __name__ == "__main__":
    sys.exit(main())
