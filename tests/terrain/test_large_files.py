import hashlib
import os
import shutil

import numpy as np
import pytest

from luncosim_core import large_files
from luncosim_runtime.evidence.sources import Sources
from luncosim_runtime.record.restore_sources import PastRun
from luncosim_runtime.scene.assets import Assets
from luncosim_runtime.scene.twin import read_twin
from luncosim_tui.cli import main
from terrain.rasters import DEM, pds, source, standing, tiff
from twins import command, run


@pytest.fixture
def large(tmp_path):
    file = tiff(tmp_path / "twin/a.tif", np.zeros((2100, 2100)))
    standing(file.parent, DEM, source("a.tif"))
    return file


def edit(file):
    """One byte of a height, with the file's time put back."""
    status = file.stat()
    with file.open("r+b") as stream:
        stream.seek(status.st_size // 2)
        stream.write(b"\1")
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))


def test_a_record_holds_a_small_model_with_its_image(tmp_path, capsys):
    twin = standing(pds(tmp_path / "twin").parent, DEM, source("G.LBL"))
    record = run(twin, 0.1, out=str(tmp_path / "r.lunrec")).record
    shutil.rmtree(twin)
    assert command(capsys, "replay", record)[0] == 0


def test_a_record_refers_to_a_large_model_and_finds_it_again(tmp_path, large, capsys):
    record = run(large.parent, 0.1, out=str(tmp_path / "r.lunrec")).record
    digest = hashlib.sha256(large.read_bytes()).hexdigest()
    with PastRun(tmp_path / "r.lunrec") as past:
        assert past.facts.large_files == {str(large): (large.stat().st_size, digest)}
        assert b"not in the record" in dict(past.source_files())[str(large)]
    resumed = tmp_path / "resumed.lunrec"
    assert main(["resume", record, "--at", "0.05", "--out", str(resumed)]) == 0
    large.rename(away := tmp_path / "away.tif")
    assert main(["replay", str(resumed)]) == 2
    assert "a.tif by its digest, and that file is missing" in capsys.readouterr().err
    away.rename(beside := tmp_path / "a.tif")
    assert main(["replay", record]) == 0
    edit(beside)
    assert main(["replay", record]) == 2
    assert (
        f"has changed; put the one of {beside.stat().st_size:,} bytes with SHA-256 {digest}" in capsys.readouterr().err
    )


def test_evidence_follows_a_large_file_without_reading_it_again(large, monkeypatch):
    monkeypatch.setattr(large_files, "_SETTLED_NS", -(10**9))
    assets = Assets(read_twin(large.parent))
    digests = Sources(assets).digests([(large, large.read_bytes())], ())
    assert Sources(assets).changed(digests) == []
    with monkeypatch.context() as patch:
        patch.delattr(hashlib, "file_digest")
        assert Sources(assets).changed(digests) == []
    edit(large)
    assert Sources(assets).changed(digests) == ["a.tif"]
