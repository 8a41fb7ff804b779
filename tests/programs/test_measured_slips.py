"""Slips in a class that a case measures."""

from programs.benches import CASE, bench, class_with
from twins import command

FILES = CASE | {"v.verify.yaml": CASE["v.verify.yaml"].replace("P.energy", "P.y")}


def verified(capsys, folder, source):
    twin = bench(folder, source.replace("Output()", 'Output("J")'), files=FILES)
    return command(capsys, "verify", twin, "--trust")


def test_swapped_arguments_are_refused(tmp_path, capsys):
    source = class_with("self.y = self.u * dt").replace("time, dt", "dt, time")
    code, report = verified(capsys, tmp_path, source)
    assert code and "would be given time as its dt" in str(report)


def test_a_measured_nan_is_a_fault(tmp_path, capsys):
    code, report = verified(capsys, tmp_path, class_with('self.y = self.u * time if time < 1 else float("nan")'))
    assert code and "internal error" not in str(report) and "is not a finite number" in str(report)
