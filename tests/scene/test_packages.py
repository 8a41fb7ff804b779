import zipfile

import pytest
from pxr import Sdf, UsdUtils

from physics.stages import ball, world
from twins import HEADER, command, problems, run, samples, write_twin

PART = HEADER + ball("Part", mass=7)


def using(address):
    return f'def "Probe" (references = @{address}@</Part>)\n{{\n}}\n'


def pack(file, members, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(file, "w", compression) as archive:
        for name, text in members.items():
            archive.writestr(name, text)


def test_a_package_that_openusd_made_runs_as_a_scene_and_replays(tmp_path, capsys):
    source = write_twin(tmp_path / "source", world(using("parts/ball.usdc"), planar=False))
    layer = Sdf.Layer.CreateAnonymous("part.usda")
    layer.ImportFromString(PART)
    layer.Export(str(source / "parts/ball.usdc"))
    twin = write_twin(tmp_path / "twin", "")
    assert UsdUtils.CreateNewUsdzPackage(str(source / "scene.usda"), str(twin / "all.usdz"))
    outcome = run(twin / "all.usdz", 1)
    assert samples(outcome)["/Probe.position_y"][-1] == pytest.approx(-0.81)
    assert command(capsys, "replay", outcome.record)[0] == 0


@pytest.mark.parametrize("address", ["kit.usdz", "kit.usdz[parts/ball.usda]"])
def test_a_package_is_referenced(tmp_path, address):
    twin = write_twin(tmp_path, world(using(address), planar=False))
    root = HEADER + using("./parts/ball.usda").replace("Probe", "Part")
    pack(twin / "kit.usdz", {"kit.usda": root, "parts/ball.usda": PART})
    assert samples(run(twin, 0))["/Probe.mass"][0] == 7


@pytest.mark.parametrize("address", ["../outside.usda", "{}/outside.usda", "../outside.usdz[a.usda]"])
def test_a_package_reaches_nothing_outside_the_twin(tmp_path, capsys, address):
    (tmp_path / "outside.usda").write_text(PART)
    pack(tmp_path / "outside.usdz", {"a.usda": PART})
    twin = write_twin(tmp_path / "twin", "")
    pack(twin / "kit.usdz", {"kit.usda": HEADER + using(address.format(tmp_path))})
    code, report = command(capsys, "check", twin / "kit.usdz")
    assert code == 2
    assert "is outside the Twin" in report["diagnostics"][0]["message"]


@pytest.mark.parametrize(
    ("members", "compression"),
    [
        ({"a.usda": PART}, zipfile.ZIP_DEFLATED),
        ({"a.png": ""}, zipfile.ZIP_STORED),
        ({"a.usda": PART + "}"}, zipfile.ZIP_STORED),
        (None, None),
    ],
)
def test_a_bad_package_is_refused_by_its_own_name(tmp_path, capsys, members, compression):
    twin = write_twin(tmp_path, using("kit.usdz"), {"kit.usdz": "no archive"})
    if members:
        pack(twin / "kit.usdz", members, compression)
    assert problems(capsys, twin) == [("bad-usd", "kit.usdz", "")]
