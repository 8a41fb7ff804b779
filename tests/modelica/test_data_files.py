"""Tables from files: where a name leads, and that the file counts as one of the model's sources."""

import shutil

import numpy as np
import pytest
from scipy.io import savemat

from luncosim_core.diagnostics import InputError
from luncosim_core.launch import Launch
from luncosim_core.studies import StudyJob, Trial
from luncosim_runtime.modelica import ModelSource, compile_models
from luncosim_runtime.modelica.compiler import cached
from luncosim_runtime.modelica.sources import Finder
from luncosim_runtime.study.bundle import Bundle
from luncosim_runtime.study.bundle_entries import Unpacked
from modelica.bench import Bench
from twins import MANIFEST, command, program, run, samples, write_twin

STANDARD = """package Modelica
  class Handle
    extends ExternalObject;
    function constructor
      input String fileName; input String tableName = "rows"; input Real table[:, :] = [0, 0];
      input Integer columns[:] = {2}; input Integer smoothness = 1; output Handle handle;
      external "C" handle = ModelicaStandardTables_CombiTable1D_init2(fileName, tableName, table, columns, smoothness);
    end constructor;
    function destructor input Handle handle; external "C" ModelicaStandardTables_CombiTable1D_close(handle);
    end destructor;
  end Handle;
  function read input Handle handle; input Integer column; input Real u; output Real y;
    external "C" y = ModelicaStandardTables_CombiTable1D_getValue(handle, column, u);
  end read;
  model Table
    parameter String file; parameter Handle handle = Handle(file); Real y = read(handle, 1, 1 + time);
  end Table;
end Modelica;"""


def rows(at_one):
    return f"0,0\n2,{2 * at_one}\n"


def model(name):
    return f'model M\n  Modelica.Table table(file = "{name}");\n  output Real y = table.y;\nend M;'


def twin_with(folder, name, files=()):
    own = {
        "twin.toml": MANIFEST + '[modelica]\npaths = ["lib"]',
        "lib/Modelica.mo": STANDARD,
        "models/M.mo": model(name),
    }
    own |= {"lib/Kit 1.0/package.mo": "package Kit end Kit;", "lib/Kit 1.0/Sub/a b.csv": rows(3)}
    return write_twin(folder, program("M", "models/M.mo"), own | dict(files))


def source_in(twin):
    return ModelSource(twin / "models/M.mo", (twin / "lib",), twin=twin)


def test_each_kind_of_name_leads_to_its_file(tmp_path):
    files = {"root.csv": rows(1), "models/near.csv": rows(2), "same.csv": rows(4), "models/same.csv": rows(4)}
    names = {
        "root.csv": 1,
        "../root.csv": 1,
        "models\\\\near.csv": 2,
        "near.csv": 2,
        "same.csv": 4,
        "modelica://Kit/Sub/a%20b.csv": 3,
        "Modelica://Kit.Sub/a b.csv": 3,
        "modelica://M/near.csv": 2,
        "file://TWIN/root.csv": 1,
        "TWIN/root.csv": 1,
    }
    twins = [tmp_path / str(at) for at in range(len(names))]
    wanted = [
        source_in(twin_with(it, name.replace("TWIN", str(it)), files)) for it, name in zip(twins, names, strict=True)
    ]
    assert [Bench(it)["y"] for it in compile_models(wanted).values()] == list(names.values())
    assert all(cached(it, Finder()) for it in wanted[:-2])


def test_a_name_that_leads_nowhere_or_outside_is_refused_at_its_line(tmp_path):
    (tmp_path / "private.csv").write_text(rows(9))
    refusals = {
        "rot.csv": "does not exist; did you mean root.csv?",
        "both.csv": "which differ",
        "link.csv": "outside the Twin",
        "out/private.csv": "outside the Twin",
        "../../private.csv": "outside the Twin",
        "modelica://Kit/../../../private.csv": "outside the Twin",
        f"file://{tmp_path}/private.csv": "outside the Twin",
        "modelica://Kat/a.csv": "Kat, which is no package",
        "other://place/a.csv": "names no file here",
    }
    files = {"root.csv": rows(1), "both.csv": rows(1), "models/both.csv": rows(2)}
    twins = [twin_with(tmp_path / str(at), name, files) for at, name in enumerate(refusals)]
    for twin in twins:
        (twin / "link.csv").symlink_to(tmp_path / "private.csv")
        (twin / "out").symlink_to(tmp_path)
    results = compile_models(list(map(source_in, twins))).values()
    for twin, words, result in zip(twins, refusals.values(), results, strict=True):
        assert str(result).startswith(f"{twin}/models/M.mo:2: ")
        assert words in str(result)


def test_the_cache_follows_the_data(tmp_path):
    twin = twin_with(tmp_path / "twin", "data.csv", {"data.csv": rows(1)})
    compile_models([source_in(twin)])
    moved = shutil.copytree(twin, tmp_path / "moved")
    assert cached(source_in(moved), Finder()).search.data_paths == [moved / "data.csv"]
    (moved / "models/data.csv").write_text(rows(2))
    assert not cached(source_in(moved), Finder())
    (moved / "data.csv").unlink()
    assert Bench(compile_models([source_in(moved)])[source_in(moved)])["y"] == 2


@pytest.mark.parametrize("name", ["data.mat", "file://TWIN/data.mat"])
def test_a_record_holds_a_binary_file_and_replays_without_it(tmp_path, capsys, name):
    twin = twin_with(tmp_path / "twin", name.replace("TWIN", str(tmp_path / "twin")))
    savemat(twin / "data.mat", {"rows": np.array([[0.0, 0], [2, 14]])})
    outcome = run(twin, 0.1)
    assert samples(outcome)["/M.y"][0] == 7
    shutil.rmtree(twin)
    assert command(capsys, "replay", outcome.record)[0] == 0


VERIFIED = {
    "data.csv": rows(1),
    "p.sysml": """package P {
        part def Rig { attribute y : ScalarValues::Real; }
        requirement <'A'> low { subject rig : Rig; require constraint { rig.y <= 5 } }
        verification def Test { subject rig : Rig; objective { verify low; } }
    }""",
    "p.verify.yaml": "case: P::Test\nscene: scene.usda\nuntil: 0.1\nmeasures:\n  rig.y: {port: /M.y}\n",
}


def test_an_edit_to_the_data_makes_evidence_stale(tmp_path, capsys):
    twin = twin_with(tmp_path, "data.csv", VERIFIED)
    assert command(capsys, "verify", twin)[0] == 0
    (twin / "data.csv").write_text(rows(9))
    (row,) = command(capsys, "coverage", twin)[1]["requirements"]
    assert row["status"] == "stale"
    assert "data.csv changed" in row["reason"]


def test_a_study_bundle_holds_the_data_and_a_model_that_its_workers_can_use(tmp_path, monkeypatch):
    twin = twin_with(tmp_path / "twin", "data.csv", VERIFIED)
    bundle, worker = Bundle(StudyJob(Launch(str(twin)), "P::Test"), []), Unpacked(tmp_path / "worker")
    assert bundle.cover(Trial(1)) is None
    worker.put(bundle.entries)
    (twin / "models/M.mo").write_text(model(twin / "data.csv"))
    with pytest.raises(InputError, match=r"M\.mo:2: .* is an absolute path"):
        Bundle(StudyJob(Launch(str(twin)), "P::Test"), []).cover(Trial(1))
    monkeypatch.setenv("XDG_CACHE_HOME", worker.environment(bundle.header)["XDG_CACHE_HOME"])
    assert cached(source_in(worker.path(str(twin))), Finder())
