"""FMUs in a run that is saved and restored."""

import pytest

from fmi.conftest import CAPABLE
from luncosim_runtime.cosim.saving import BadStateError
from programs.benches import branches

SAVES = 'canGetAndSetFMU{0}tate="true" canSerializeFMU{0}tate="true"'


def twin(kit, version, period, saves):
    offer = f"{CAPABLE} {SAVES.format('s' if version == 2 else 'S') * saves}"
    lines = "double inputs:u = 2", "double inputs:k = 3", f"double lunco:program:communicationPeriod = {period}"
    return kit.twin(version, kit.prim(*lines), offer=offer)


@pytest.mark.parametrize(("period", "saves"), [(0.1, True), (0.4, True), (0.4, False)])
def test_a_branch_goes_on_as_the_run_does(kit, version, period, saves):
    whole, branch, replayed = branches(twin(kit, version, period, saves))
    assert branch.pop("/W/Probe.pid") != whole.pop("/W/Probe.pid")
    assert (branch, replayed, whole["/W/Probe.x"]) == (whole, not saves, pytest.approx(6 * 1.6))


def test_its_state_does_not_undo_another_parameter_unnoticed(kit):
    with pytest.raises(BadStateError, match="keeps its parameters"):
        branches(twin(kit, 3, 0.1, True), values={"/W/Probe.inputs:k": "4"})
