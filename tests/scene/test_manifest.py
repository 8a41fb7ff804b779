import pytest

from luncosim_runtime.scene.twin import read_twin
from twins import HEADER, MANIFEST, command, prim, problems, write_twin

NAMED = 'name = "t"\nversion = "1"\n'


@pytest.mark.parametrize(
    ("text", "code", "line"),
    [
        (MANIFEST + 'scene = "x"', "bad-twin", 'scene = "x"'),
        (MANIFEST + "[sysmll]", "bad-twin", "[sysmll]"),
        ('name = "version"\nversion = 1', "bad-twin", "version = 1"),
        (MANIFEST + "[sysml]\npaths = [3]", "bad-twin", "paths = [3]"),
        ('version = "1"', "bad-twin", 'version = "1"'),
        (NAMED + "oops", "bad-toml", None),
        (NAMED + "[usd\n", "bad-toml", "[usd"),
        (NAMED + '[usd]\ndefault_scene = "../x.usda"', "outside-twin", 'default_scene = "../x.usda"'),
        (NAMED + '[usd]\ndefault_scene = "x.usda"', "missing-asset", 'default_scene = "x.usda"'),
        (NAMED + '[usd]\ndefault_scene = "."', "no-scene", 'default_scene = "."'),
        (NAMED + '[usd]\ndefault_scene = "a\\u0000"', "bad-twin", None),
        (NAMED + f'[usd]\ndefault_scene = "{"a" * 300}"', "missing-asset", None),
        (NAMED + '[usd]\nscenes = ["../*"]', "outside-twin", 'scenes = ["../*"]'),
        (NAMED + '[usd]\nscenes = ["."]', "outside-twin", None),
        (MANIFEST + '[sysml]\npaths = ["/"]', "outside-twin", 'paths = ["/"]'),
    ],
)
def test_a_bad_manifest_is_refused_at_its_line(tmp_path, capsys, text, code, line):
    (found,) = problems(capsys, write_twin(tmp_path, prim("A"), {"twin.toml": text}))
    assert found == (code, "twin.toml", found[2] if line is None else line)


def test_every_documented_key_is_accepted(tmp_path, capsys):
    text = f"""{NAMED}description = "d"\nuuid = "u"\ndefault_perspective = "p"
[usd]\ndefault_scene = "scene.usda"\n[[children]]\nname = "c"\nurl = "u"\n[journal]\npersist = true
[modelica]\npaths = ["."]\nexternals = [{{name = "m", path = "@bundled:source-bundle"}}]
[settings]\n"a.b" = 1\n[[verification.cases]]\nname = "v"\nscene = "scene.usda"\n[[components]]\nx = 1"""
    assert problems(capsys, write_twin(tmp_path, prim("A"), {"twin.toml": text})) == []


@pytest.mark.parametrize(
    ("pattern", "names"),
    [("s/**", "ab"), ("s/*.usda", "a"), ("s/**/*.usda", "ab"), ("s/**.usda", "ab"), ("s/a**", "a")],
)
def test_scene_patterns(tmp_path, pattern, names):
    files = {"twin.toml": f'{NAMED}[usd]\nscenes = ["{pattern}"]', "s/a.usda": HEADER, "s/t/b.usda": HEADER}
    assert "".join(scene.stem for scene in read_twin(write_twin(tmp_path, "", files)).scenes()) == names


def test_a_scene_on_offer_cannot_be_a_link_out(tmp_path, capsys):
    twin = write_twin(tmp_path / "twin", prim("A"), {"scenes/a.usda": HEADER})
    (tmp_path / "outside.usda").write_text(HEADER)
    (twin / "scenes/b.usda").symlink_to(tmp_path / "outside.usda")
    assert [code for code, *_ in problems(capsys, twin)] == ["outside-twin"]


@pytest.mark.parametrize("file", ["twin.toml", "scene.usda"])
def test_an_invisible_character_is_named(tmp_path, capsys, file):
    path = write_twin(tmp_path, prim("A")) / file
    path.write_text(path.read_text().replace(" = ", " =\xa0", 1))
    assert "no-break space" in command(capsys, "check", tmp_path)[1]["diagnostics"][0]["message"]
