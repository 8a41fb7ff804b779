"""A starter case file for a requirement."""

from pathlib import Path

from luncosim_runtime.scene.twin import Twin
from luncosim_runtime.verification.plan import Plan


def write_scaffold(twin: Twin, plan: Plan, requirement: str) -> Path:
    raise NotImplementedError
