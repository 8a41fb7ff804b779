"""A slip in a script is reported once, with its own cause."""

import pytest

from twins import command

SCENE = """#usda 1.0
(defaultPrim = "W"; upAxis = "Y"; metersPerUnit = 1)
def Xform "W" {
    def Scope "Power" (prepend apiSchemas = ["CollectionAPI:components"]) {
        rel collection:components:includes = </W/Power>
        def Scope "Battery" (prepend apiSchemas = ["LunCoProgramAPI"]) {
            uniform asset info:sourceAsset = @lunco://models/Lunar/Electrical/Battery.mo@
        }
        def Scope "Load" (prepend apiSchemas = ["LunCoProgramAPI"]) {
            uniform asset info:sourceAsset = @lunco://models/Lunar/Electrical/Load.mo@
            token connectors:p.connect = </W/Power/Battery.connectors:p>
            # more
        }
    }
    def Scope "P" (prepend apiSchemas = ["LunCoProgramAPI"]) {
        uniform asset info:sourceAsset = @p.rhai@
    }
}
"""


def said(capsys, folder, script, more=""):
    (folder / "s.usda").write_text(SCENE.replace("# more", more))
    (folder / "p.rhai").write_text(script)
    code, result = command(capsys, "run", folder / "s.usda", "--until", 0.1)
    return code, str(result)


@pytest.mark.parametrize("target", ['find("/W/Power/Load")', 'find("/W/Power/" + "Load")'])
def test_a_members_input_that_the_scene_does_not_author(tmp_path, capsys, target):
    script = f'fn on_start(me) {{ set({target}, "enabled", 0.0); }}'
    code, text = said(capsys, tmp_path, script)
    assert code and "add `float inputs:enabled = ...` to /W/Power/Load" in text
    assert said(capsys, tmp_path, script, "float inputs:enabled = 1")[0] == 0


def test_a_misspelt_hook_is_one_error(tmp_path, capsys):
    assert said(capsys, tmp_path, "fn tasks(me) { wait(1) }")[1].count("did you mean task?") == 1
