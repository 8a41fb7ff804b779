"""CPU time to load 10,000 requirements from ReqIF, CSV and XLSX, in families of ten."""

import csv
import sys
import tempfile
import time
from pathlib import Path

from openpyxl import Workbook

from luncosim_runtime.verification import load_plan

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from exports import export, shall

COUNT = 10_000


def write(folder: Path) -> list[Path]:
    rows = [("ID", "Title", "Text", "Parent", "Status", "Verification Method")]
    for n in range(COUNT):
        parent = f"R-{n - n % 10}" if n % 10 else ""
        rows.append((f"R-{n}", f"Load {n}", f"Unit {n} shall draw at most {n % 90} W.", parent, "Approved", "Test"))
    objects = {
        name: shall(name, f"<p>{text}</p>", Status=status) | {"ReqIF.Name": title, "Verification Method": method}
        for name, title, text, _, status, method in rows[1:]
    }
    outline = {f"R-{n}": {f"R-{n + k}": {} for k in range(1, 10)} for n in range(0, COUNT, 10)}
    files = [folder / name for name in ("a.reqif", "a.requirements.csv", "a.requirements.xlsx")]
    files[0].write_text(export(objects, outline))
    with files[1].open("w", newline="") as stream:
        csv.writer(stream).writerows(rows)
    book = Workbook()
    for row in rows:
        book.active.append(row)
    book.save(files[2])
    return files


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for file in write(Path(folder)):
            times = []
            for _ in range(3):
                start = time.process_time()
                plan = load_plan(Path(folder), [file])
                times.append(time.process_time() - start)
                assert len(plan.catalog.counted) == COUNT and not plan.diagnostics
                del plan
            print(f"{file.name:22} {file.stat().st_size / 1e6:5.1f} MB {sorted(times)[1]:5.2f} s")


if __name__ == "__main__":
    main()
