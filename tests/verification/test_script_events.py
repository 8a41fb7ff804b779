from twins import run, write_twin

SCENE = 'def Scope "P" (prepend apiSchemas = ["LunCoProgramAPI"])\n{\n    asset info:sourceAsset = @p.rhai@\n}\n'
SCRIPT = """
    fn announce(name) { emit(name); }
    fn on_event(me, evt) { if evt.name == "overheat" { announce("shutdown"); } }
"""
MODEL = """
    requirement <'A'> cool { attribute n : ScalarValues::Integer; require constraint { n == 0 } }
    requirement <'B'> up { attribute n : ScalarValues::Integer; require constraint { n == 0 } }
"""
CASE = """
    case: Quiet
    verifies: [A, B]
    scene: scene.usda
    until: 1
    measures:
      A.n: {count_of: overheat}
      B.n: {count_of: shutdown}
"""


def test_an_event_that_a_script_only_listens_for_cannot_pass_by_never_coming(tmp_path):
    outcome = run(write_twin(tmp_path, SCENE, {"p.rhai": SCRIPT, "m.sysml": MODEL, "c.verify.yaml": CASE}))
    assert [row.status for row in outcome.requirements] == ["inconclusive", "inconclusive"]
