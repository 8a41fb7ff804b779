"""Changes to a run that leave every file that its scene names as it was."""

from twins import program, run


def add_script(bench, code):
    (bench.folder / "main.rhai").write_text(code)
    bench.edit("scene.usda", "def Scope", program("P", "main.rhai") + "def Scope")


def test_a_module_whose_name_is_computed_is_a_source(bench):
    add_script(bench, 'fn on_tick(me) { let name = "late"; import name as late; late::check(); }')
    bench.verify()
    assert bench.statuses().startswith("error error")
    (bench.folder / "late.rhai").write_text("fn check() {}")
    assert bench.statuses().startswith("stale stale pass")
    assert bench.verify() == ["scene"]
    assert bench.statuses().startswith("pass pass pass")
    bench.edit("late.rhai", "{}", '{ throw "no"; }')
    assert bench.statuses().startswith("stale stale pass")


def test_a_link_that_leads_elsewhere_makes_it_stale(bench):
    link = bench.folder / "Chosen.mo"
    link.symlink_to("One.mo")
    bench.edit("scene.usda", "One.mo", "Chosen.mo")
    bench.verify()
    assert bench.statuses().startswith("pass pass pass")
    link.unlink()
    link.symlink_to("Two.mo")
    assert bench.statuses().startswith("stale stale pass")


def test_a_new_modelica_file_matters_only_if_it_can_hide_a_class(bench):
    (bench.folder / "models").mkdir()
    base = bench.folder / "models" / "Base.mo"
    base.write_text((bench.folder / "One.mo").read_text().replace("One", "Base").replace("model ", "model /**/ "))
    (bench.folder / "One.mo").write_text("model One extends Base; end One;")
    bench.edit("twin.toml", "[usd]", '[modelica]\npaths = ["models"]\n[usd]')
    bench.verify()
    (bench.folder / "Other.mo").write_text("model Other end Other;")
    assert bench.statuses().startswith("pass pass pass")
    (bench.folder / "Base.mo").write_text(base.read_text().replace("speed = 2", "speed = 9"))
    assert bench.statuses().startswith("stale stale pass")
    bench.verify()
    assert bench.statuses().startswith("fail fail pass")


def test_verify_does_not_hide_another_seeds_fault(bench):
    add_script(bench, 'fn on_start(me) { if rand() < 0.5 { throw "unlucky"; } }')
    seeds = {run(bench.folder, seed=seed).status: seed for seed in range(8)}
    assert set(seeds) == {"finished", "fault"}
    code, report = bench.do("verify", bench.folder, "--all", "--seed", seeds["finished"])
    assert (code, report["requirements"][0]["status"]) == (1, "error")


def test_verify_says_when_there_is_no_case(bench):
    for file in bench.folder.glob("*.verify.yaml"):
        file.unlink()
    code, report = bench.do("verify", bench.folder)
    assert (code, [item["code"] for item in report["diagnostics"]]) == (1, ["no-cases", *["not-shown"] * 3])


def test_a_run_of_another_length_does_not_settle_a_case_with_no_until(bench):
    bench.edit("second.verify.yaml", "two.usda\nuntil: 2", "scene.usda")
    bench.edit("One.mo", "der(h) = v;", 'der(h) = v; when time > 0.99 then terminate("done"); end when;')
    run(bench.folder, 1)
    assert bench.rows()["C"]["status"] == "unverified"
    bench.verify()
    assert bench.rows()["C"]["status"] == "inconclusive"
