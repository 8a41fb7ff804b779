"""All of `verify` on a log of a million rows and 20 columns. Exits 1 above the budget, or if NumPy disagrees.

Every column is measured, and the rows are unevenly spaced. The best of three runs counts.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

BUDGET_S = 3.0
ROWS, COLUMNS = 1_000_000, 20


def write_twin(folder: Path) -> list[float]:
    """Gives what each requirement should observe."""
    random = np.random.default_rng(1)
    times = np.append(0, np.cumsum(random.uniform(0.05, 0.15, ROWS - 1))).round(3)
    on = (times % 1000 < 400).astype(int)
    loads = [random.normal(50 + index, 3, ROWS).round(3) for index in range(COLUMNS - 1)]
    table = pa.table({"time [s]": times, "on": on} | {f"p{index} [W]": it for index, it in enumerate(loads)})
    pyarrow.csv.write_csv(table, folder / "log.csv")
    pyarrow.parquet.write_table(table, folder / "log.parquet")
    kinds = [
        ("", "W", np.max),
        (", take: max, while: on", "W", lambda it: it[on > 0].max()),
        (", take: mean", "W", lambda it: np.trapezoid(it, times) / times[-1]),
        (", take: integral", "J", lambda it: np.trapezoid(it, times)),
    ]
    chosen = [kinds[index % len(kinds)] for index in range(len(loads))]
    lines = ["case: Bench", "criteria:", *(f"  R{at}: x{at} <= 1e8 {it[1]}" for at, it in enumerate(chosen))]
    lines += ["measures:", *(f"  x{at}: {{column: p{at}{it[0]}}}" for at, it in enumerate(chosen))]
    (folder / "case.txt").write_text("\n".join(lines))
    requirements = (f"requirement <R{at}> r{at} {{ doc /* It holds. */ }}" for at in range(len(loads)))
    (folder / "model").mkdir()
    (folder / "model/m.sysml").write_text(f"package P {{ {' '.join(requirements)} }}")
    (folder / "twin.toml").write_text('name = "bench"\nversion = "1"\n[sysml]\npaths = ["model"]\n')
    return [float(kind[2](it)) for kind, it in zip(chosen, loads, strict=True)]


def timed(folder: Path) -> tuple[float, float, list[float]]:
    """With no evidence and no digest kept."""
    for log in folder.glob("log.*"):
        log.touch()
    with tempfile.TemporaryDirectory() as state:
        used, began = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), perf_counter()
        words = ["luncosim-tui", "verify", str(folder), "--json"]
        done = subprocess.run(words, env=os.environ | {"XDG_STATE_HOME": state}, capture_output=True, check=True)
        wall_s, cpu_s = perf_counter() - began, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used
    return wall_s, cpu_s, [row["observed"] for row in json.loads(done.stdout)["requirements"]]


def main() -> None:
    slowest = 0.0
    with tempfile.TemporaryDirectory() as name:
        expected = write_twin(folder := Path(name))
        case = (folder / "case.txt").read_text()
        (folder / "case.txt").unlink()
        for log in ("log.csv", "log.parquet"):
            (folder / "model/bench.verify.yaml").write_text(f"log: {log}\n{case}")
            wall_s, cpu_s, observed = min(timed(folder) for _ in range(3))
            np.testing.assert_allclose(observed, expected, rtol=1e-9)
            size = (folder / log).stat().st_size / 1e6
            print(f"{log}, {size:.0f} MB: {wall_s:.2f} s, {cpu_s:.2f} s of processor time")
            slowest = max(slowest, wall_s)
    sys.exit(slowest > BUDGET_S)


if __name__ == "__main__":
    main()
