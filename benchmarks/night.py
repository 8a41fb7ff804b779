"""Times `lander-night` beside `lander-rover`, and compares its first two hours with a run that visits every tick."""

import json
import os
import resource
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

COMMAND = Path(sys.executable).with_name("luncosim-tui")
EVERY_TICK = "/Mission/Moon.lunco:physics:everyTick=true"


def run(*words: str) -> tuple[float, float, dict[str, Any]]:
    """The whole command's processor time, the record's megabytes and the outcome."""
    with TemporaryDirectory() as state:
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        environment = os.environ | {"XDG_STATE_HOME": state}
        done = subprocess.run([COMMAND, "run", *words, "--json"], capture_output=True, env=environment)
        outcome = json.loads(done.stdout)
        seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
        return seconds, Path(outcome["record"]).stat().st_size / 1e6, outcome


def margins(outcome: dict[str, Any]) -> dict[str, float]:
    return {row["name"]: row["margin"] for row in outcome["requirements"] if row.get("margin") is not None}


def main() -> None:
    (day_s, *_), (night_s, size, _) = (
        min((run(name) for _ in range(3)), key=lambda it: it[0]) for name in ("lander-rover", "lander-night")
    )
    print(f"lander-night: {night_s:.1f} s, {night_s / day_s:.1f} times lander-rover's {day_s:.2f} s; {size:.1f} MB")
    (long_s, _, long), (short_s, _, short) = (
        run("lander-night", "--until", "2h", *more) for more in ((), ("--set", EVERY_TICK))
    )
    print(f"Its first two hours: {long_s:.1f} s, and {short_s:.1f} s at every tick")
    for name, margin in margins(short).items():
        print(f"  {name}: {margins(long)[name]:.10g} and {margin:.10g}")


if __name__ == "__main__":
    main()
