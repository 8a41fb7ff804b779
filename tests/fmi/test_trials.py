"""A study starts an FMU's process for every trial."""

import tempfile

import psutil

from luncosim_core.launch import Launch
from luncosim_core.studies import StudyJob, Trial
from luncosim_runtime.study.bench import Bench
from luncosim_runtime.verification import Monitors

FILES = {
    "model.sysml": "package P { requirement r; verification def V { objective { verify r; } } }",
    "v.verify.yaml": "case: P::V\nscene: scene.usda\nuntil: 0.2\nmeasures: {}\n",
}


def test_a_trial_leaves_no_process_or_folder_even_if_it_breaks(kit, tmp_path_factory, monkeypatch):
    bench = Bench(StudyJob(Launch(str(kit.twin(2, kit.prim(), files=FILES)), trust=True), "P::V"))
    scratch, children = tmp_path_factory.mktemp("scratch"), psutil.Process().children()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    assert bench.run(Trial(1)).status == "finished"
    monkeypatch.setattr(Monitors, "feed", lambda *_: 1 / 0)
    assert bench.run(Trial(2)).status == "fault"
    assert set(psutil.Process().children()) <= set(children)
    assert not list(scratch.iterdir())
