"""Rhai scripts. They have no ports, and run between the wires and the sample."""

from collections.abc import Sequence

from luncosim_runtime.kinds.kind import Built, Host, Instance, Kind
from luncosim_runtime.policy.script import PolicyScript


def _build(_instances: Sequence[Instance[None]], host: Host) -> Built:
    return Built(scripts=[PolicyScript(program, parsed[0], host.world) for program, parsed in host.scripts.items()])


RHAI = Kind(name="rhai", suffixes=(".rhai",), is_script=True, build=_build)
