"""Time Rhai scripts as whole commands, here and on another engine, side by side.

    python benchmarks/rhai_speed.py REFERENCE_COMMAND SCRIPT...

REFERENCE_COMMAND runs the script whose path is added to it. A ratio above 1 means that luncosim-tui is the faster.
"""

import argparse
import re
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean

TIMING_LINE = re.compile(r"[0-9] seconds\b")
OURS = [str(Path(sys.executable).with_name("luncosim-tui")), "rhai"]


def run(command: list[str]) -> tuple[float, list[str]]:
    """The seconds that a command takes, and the lines it prints apart from its own timings."""
    start = time.perf_counter()
    try:
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    except OSError as problem:
        sys.exit(f"cannot run {command[0]}: {problem.strerror}")
    seconds = time.perf_counter() - start
    if done.returncode:
        sys.exit(f"{shlex.join(command)} failed with status {done.returncode}:\n{done.stderr}")
    return seconds, [line for line in done.stdout.splitlines() if not TIMING_LINE.search(line)]


def race(reference: list[str], script: Path, repeats: int) -> tuple[float, float]:
    """The best time of the reference, and ours. They take turns, so that a busy spell slows both."""
    theirs, ours = [], []
    for _ in range(repeats):
        their_seconds, expected = run([*reference, str(script)])
        our_seconds, printed = run([*OURS, str(script)])
        if printed != expected:
            sys.exit(f"{script}: the reference printed {expected}, but luncosim-tui printed {printed}")
        theirs.append(their_seconds)
        ours.append(our_seconds)
    return min(theirs), min(ours)


def ratio_text(ratios: list[float | None]) -> str:
    """A script that takes no longer than the start-up has no net ratio, and then neither has the mean."""
    known = [ratio for ratio in ratios if ratio is not None]
    return f"{geometric_mean(known):.2f}" if len(known) == len(ratios) else "-"


def row(name: str, *cells: str) -> None:
    print(f"{name:<16}" + "".join(f"{cell:>14}" for cell in cells), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("reference", type=shlex.split, metavar="REFERENCE_COMMAND")
    parser.add_argument("scripts", type=Path, nargs="+", metavar="SCRIPT")
    parser.add_argument("--repeats", type=int, default=5, help="runs of each command; the best counts (default: 5)")
    args = parser.parse_args()
    if args.repeats < 1:
        parser.error("--repeats must be at least 1")

    with tempfile.TemporaryDirectory() as folder:
        empty = Path(folder, "empty.rhai")
        empty.touch()
        their_start, our_start = race(args.reference, empty, args.repeats)
    row("script", "reference s", "luncosim s", "ratio", "net ratio")
    row("(start-up)", f"{their_start:.3f}", f"{our_start:.3f}")
    whole: list[float | None] = []
    net: list[float | None] = []
    for script in args.scripts:
        theirs, ours = race(args.reference, script, args.repeats)
        whole.append(theirs / ours)
        net.append((theirs - their_start) / (ours - our_start) if theirs > their_start and ours > our_start else None)
        row(script.stem, f"{theirs:.3f}", f"{ours:.3f}", ratio_text(whole[-1:]), ratio_text(net[-1:]))
    row("geometric mean", "", "", ratio_text(whole), ratio_text(net))


if __name__ == "__main__":
    main()
