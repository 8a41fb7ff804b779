"""`assets`, against a server of the test's own."""

import gzip
import hashlib
import io
import shlex
import shutil
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from luncosim_runtime.scene import archives, downloads
from luncosim_runtime.scene import fetch as fetcher
from luncosim_tui.cli import main
from twins import command, prim, problems, program, run, write_twin

PART = ('#usda 1.0\n(\ndefaultPrim = "Part"\n)\n' + prim("Part", "float outputs:v = 3")).encode()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        status, headers, body = self.server.answers.get(self.path, (404, {}, b""))
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("LUNCOSIM_CACHE", str(tmp_path / "shared"))
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.answers = [], {}
        threading.Thread(target=server.serve_forever, args=(0.005,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def offer(server, tmp_path):
    """Serves one file, and writes a Twin that lists it as `part`."""

    def write(name, body, *lines, address="twin://test/parts/p.usda", headers=None, digest=None, folder="my twin"):
        server.answers[f"/{name}"] = 200, headers or {}, body
        digest = hashlib.sha256(body).hexdigest() if digest is None else digest
        url = f"http://127.0.0.1:{server.server_port}/{name}"
        listing = "\n".join(["[part]", 'name = "A part"', f'url = "{url}"', f'sha256 = "{digest}"', *lines])
        return write_twin(tmp_path / folder, prim("A", meta=f"references = @{address}@"), {"Assets.toml": listing})

    return write


def tarred(files, mode="w:gz"):
    """A text value is a link's target."""
    with io.BytesIO() as buffer:
        with tarfile.open(fileobj=buffer, mode=mode) as tar:
            for name, content in files.items():
                member = tarfile.TarInfo(name)
                if isinstance(content, str):
                    member.type, member.linkname, content = tarfile.SYMTYPE, content, b""
                member.size = len(content)
                tar.addfile(member, io.BytesIO(content))
        return buffer.getvalue()


def zipped(files):
    with io.BytesIO() as buffer:
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in files.items():
                archive.writestr(name, content)
        return buffer.getvalue()


def fetch(capsys, twin, *keys):
    code, report = command(capsys, "assets", twin, "--fetch", *keys)
    return code, [item["code"] for item in report["diagnostics"]]


def state(capsys, twin):
    return command(capsys, "assets", twin)[1]["assets"][0]["state"]


def cached(twin):
    return sorted(file.name for file in (twin / ".cache").rglob("*") if file.is_file() and ".fetched" not in file.parts)


DEST = 'dest = "parts/p.usda"'


@pytest.mark.parametrize(
    ("address", "lines"),
    [
        ("twin://test/parts/p.usda", []),
        ("parts/p.usda", []),
        ("twin://test/parts/p.usda", ["shared = true"]),
        ("lunco://parts/p.usda", ["shared = true"]),
    ],
)
def test_nothing_is_fetched_until_the_advised_command_and_then_it_runs(offer, server, capsys, address, lines):
    twin = offer("p.usda", PART, DEST, *lines, address=address)
    (missing,) = command(capsys, "check", twin)[1]["diagnostics"]
    assert (state(capsys, twin), server.asked) == ("missing", [])
    assert command(capsys, *shlex.split(missing["message"].split("`")[1])[1:])[0] == 0
    outcome = run(twin, 0)
    assert outcome.ports == {"/A.v": 3}
    assert command(capsys, "replay", outcome.record)[0] == 0
    assert (fetch(capsys, twin), state(capsys, twin), server.asked) == ((0, []), "fetched", ["/p.usda"])


def test_a_librarys_download_is_found_by_lunco(offer, tmp_path, capsys):
    library = offer("p.usda", PART, DEST)
    twin = write_twin(tmp_path / "user", prim("A", meta="references = @lunco://parts/p.usda@"))
    assert fetch(capsys, library) == (0, [])
    assert run(twin, 0, libraries=[str(library)]).ports == {"/A.v": 3}


def test_one_twins_shared_download_is_not_anothers_library(offer, tmp_path, capsys):
    assert fetch(capsys, offer("p.usda", PART, DEST, "shared = true")) == (0, [])
    other = write_twin(tmp_path / "other", prim("A", meta="references = @lunco://parts/p.usda@"))
    assert problems(capsys, other)[0][0] == "missing-asset"


@pytest.mark.parametrize(
    ("name", "body", "lines", "files"),
    [
        ("a.tar.gz", tarred({"v1/p.usda": PART, "v1/b": b""}), ['dest = "parts"'], ["b", "p.usda"]),
        ("a.zip", zipped({"p.usda": PART, "b": b""}), ['dest = "parts"'], ["b", "p.usda"]),
        ("a.tbz2", tarred({"v1/u/q": PART, "v1/b": b""}, "w:bz2"), [DEST, 'extract = "u/q"'], ["p.usda"]),
        ("a.tgz", tarred({"./v1/q": PART}), [DEST, 'extract = "v1/q"'], ["p.usda"]),
    ],
    ids=["tar", "zip", "one file", "with its top folder"],
)
def test_archives_are_unpacked(offer, capsys, name, body, lines, files):
    twin = offer(name, body, *lines)
    assert fetch(capsys, twin) == (0, [])
    assert (cached(twin), run(twin, 0).ports) == (files, {"/A.v": 3})


def test_a_new_version_replaces_the_whole_folder(offer, capsys):
    fetch(capsys, offer("a.zip", zipped({"old": b"", "both": b""}), 'dest = "parts"'))
    twin = offer("a.zip", zipped({"new": b"", "both": b""}), 'dest = "parts"')
    assert state(capsys, twin) == "outdated"
    assert (fetch(capsys, twin), cached(twin)) == ((0, []), ["both", "new"])


def test_a_folder_of_the_users_is_not_replaced(offer, capsys):
    twin = offer("a.zip", zipped({"new": b""}), 'dest = "parts"')
    (twin / ".cache/parts").mkdir(parents=True)
    (twin / ".cache/parts/notes").touch()
    assert (fetch(capsys, twin, "part"), cached(twin)) == ((1, ["fetch-failed"]), ["notes"])


@pytest.mark.parametrize(
    "fault", [{"digest": "0" * 64}, {"digest": "", "headers": {"Content-Length": 999}}], ids=["wrong", "cut short"]
)
def test_a_bad_download_leaves_the_good_one(offer, capsys, fault):
    fetch(capsys, offer("p.usda", PART, DEST))
    twin = offer("p.usda", b"other", DEST, **fault)
    assert (fetch(capsys, twin), cached(twin)) == ((1, ["fetch-failed"]), ["p.usda"])
    assert (twin / ".cache/parts/p.usda").read_bytes() == PART


def test_a_damaged_file_is_fetched_again(offer, capsys):
    twin = offer("p.usda", PART, DEST)
    fetch(capsys, twin)
    (twin / ".cache/parts/p.usda").write_text("damaged")
    assert (fetch(capsys, twin), run(twin, 0).ports) == ((0, []), {"/A.v": 3})


def test_redirects_and_encodings_give_the_file_itself(offer, server, capsys):
    twin = offer("p.usda", PART, DEST)
    server.answers["/p.usda"] = 302, {"Location": "/moved"}, b""
    assert fetch(capsys, twin) == (1, ["fetch-failed"])
    server.answers["/moved"] = 200, {"Content-Encoding": "gzip"}, gzip.compress(PART)
    assert fetch(capsys, twin) == (0, [])
    twin = offer("a.tar.gz", tarred({"q": PART}), 'dest = "more"', headers={"Content-Encoding": "gzip"})
    assert fetch(capsys, twin) == (0, [])


def test_no_checksum_and_no_recipe_are_said(offer, capsys):
    twin = offer("p.tif", PART, 'dest = "p.tif"', "[part.process]", 'output = "parts/p.usda"', digest="")
    assert main(["assets", str(twin), "--fetch"]) == 0
    shown = capsys.readouterr()
    assert "(no checksum, recipe is not run)" in shown.out
    assert hashlib.sha256(PART).hexdigest() in shown.err
    assert "recipe, which is not run" in shown.err
    assert "the recipe of part" in command(capsys, "check", twin)[1]["diagnostics"][0]["message"]


@pytest.mark.parametrize("pack", [tarred, zipped])
@pytest.mark.parametrize("name", ["../../../out", "a/../../../../out", "..\\..\\..\\out", "{}/out"])
def test_no_member_leaves_its_folder(offer, tmp_path, capsys, pack, name):
    twin = offer("a.zip", pack({"fine": b"", name.format(tmp_path): b"x"}), 'dest = "parts"')
    assert (fetch(capsys, twin), cached(twin)) == ((1, ["fetch-failed"]), [])
    assert not list(tmp_path.rglob("out"))


def test_links_are_left_out(offer, tmp_path, capsys):
    twin = offer("a.tgz", tarred({"up": str(tmp_path), "up/out": b"x", "b": b""}), 'dest = "parts"')
    assert fetch(capsys, twin) == (0, ["links-left-out"])
    assert list(tmp_path.rglob("out")) == [twin / ".cache/parts/up/out"]


@pytest.mark.parametrize("link", [".cache", ".cache/parts", ".cache/.fetched"])
def test_a_link_in_the_cache_is_not_written_through(offer, tmp_path, capsys, link):
    twin = offer("p.usda", PART, DEST)
    (tmp_path / "elsewhere").mkdir()
    (twin / link).parent.mkdir(exist_ok=True)
    (twin / link).symlink_to(tmp_path / "elsewhere")
    assert fetch(capsys, twin) == (1, ["fetch-failed"])
    assert not list((tmp_path / "elsewhere").iterdir())


@pytest.mark.parametrize(
    ("module", "limit", "headers"),
    [
        (fetcher, "MAX_DOWNLOAD_BYTES", {}),
        (fetcher, "MAX_DOWNLOAD_BYTES", {"Content-Length": None}),
        (archives, "MAX_UNPACKED_BYTES", {}),
        (archives, "MAX_MEMBERS", {}),
    ],
)
def test_limits(offer, capsys, monkeypatch, module, limit, headers):
    monkeypatch.setattr(module, limit, 1)
    twin = offer("a.zip", zipped({"a": b"x", "b": b"x"}), 'dest = "parts"', headers=headers)
    assert (fetch(capsys, twin), cached(twin)) == ((1, ["fetch-failed"]), [])


@pytest.mark.parametrize("body", [b"<html>", tarred({"q": PART * 99})[:-30], zipped({"other": b""})], ids=len)
def test_an_archive_without_the_file_is_refused(offer, capsys, body):
    twin = offer("a.tgz", body, DEST, 'extract = "q"', digest="")
    assert (fetch(capsys, twin), cached(twin)) == ((1, ["fetch-failed"]), [])


@pytest.mark.parametrize("line", ['dest = "../out"', 'dest = "/out"', 'extract = "../a"', "version = 1", "[other]"])
def test_a_bad_list_is_refused_before_any_request(offer, server, capsys, line):
    code, report = command(capsys, "assets", offer("p.usda", PART, line), "--fetch")
    assert (code, report["diagnostics"][0]["code"], server.asked) == (2, "bad-assets", [])
    assert report["diagnostics"][0]["line"] == (5 if line == "[other]" else 1)


def test_an_unknown_key_is_refused(offer, server, capsys):
    assert (fetch(capsys, offer("p.usda", PART), "part", "prat"), server.asked) == ((2, ["bad-option"]), [])


def release(server, monkeypatch, version):
    """Serves a stand-in for the standard library, whose constant is its version's digits. Gives its digest."""
    address = f"http://127.0.0.1:{server.server_port}/v{{version}}.tar.gz"
    monkeypatch.setattr(downloads, "STANDARD_URL", address)
    files = {
        "Modelica/package.mo": f"package Modelica constant Real v = {version.replace('.', '')}; end Modelica;",
        "ModelicaServices/package.mo": "package ModelicaServices constant Real one = 1; end ModelicaServices;",
        "Complex.mo": "record Complex Real re; end Complex;",
    }
    body = tarred({f"Library-{version}/{name}": text.encode() for name, text in files.items()})
    server.answers[f"/v{version}.tar.gz"] = 200, {}, body
    return hashlib.sha256(body).hexdigest()


USER = "model User Complex z(re = ModelicaServices.one); output Real y = Modelica.v * z.re; {} end User;"


def test_the_standard_library_is_fetched_with_no_twin(capsys, server, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "User.mo").write_text(USER.format(""))
    assert (
        "assets --fetch Modelica-4.1.0" in command(capsys, "run", "Modelica.Blocks.X")[1]["diagnostics"][0]["message"]
    )
    assert command(capsys, "assets", "--fetch")[0] == 0
    assert server.asked == []
    for version in ("4.1.0", "3.2.3"):
        release(server, monkeypatch, version)
        assert command(capsys, "assets", "--fetch", f"Modelica-{version}")[0] == 0
    assert run("User.mo").ports["/Model.y"] == 410
    (tmp_path / "User.mo").write_text(USER.format('annotation(uses(Modelica(version = "3.2.2")));'))
    outcome = run("User.mo")
    assert outcome.ports["/Model.y"] == 323
    shutil.rmtree(tmp_path / "shared")
    assert command(capsys, "replay", outcome.record)[1]["matches"]
    assert len(server.asked) == 2


@pytest.mark.parametrize("more", ["", 'dest = "msl"'])
def test_a_twin_gets_the_standard_library_that_it_lists_and_no_other(capsys, server, monkeypatch, tmp_path, more):
    release(server, monkeypatch, "4.1.0")
    listing = f'[Modelica]\nversion = "3.2.3"\n{more}\nsha256 = "{{}}"'
    files = {"User.mo": USER.format(""), "Assets.toml": listing.format("0" * 64)}
    twin, digest = write_twin(tmp_path / "twin", program("P", "User.mo"), files), release(server, monkeypatch, "3.2.3")
    assert fetch(capsys, twin, "Modelica-4.1.0") == (0, ["no-checksum"])
    assert fetch(capsys, twin) == (1, ["fetch-failed"])
    assert problems(capsys, twin)
    (twin / "Assets.toml").write_text(listing.format(digest))
    assert fetch(capsys, twin) == (0, [])
    outcome = run(twin, 0.1)
    assert outcome.ports["/P.y"] == 323
    assert command(capsys, "replay", outcome.record)[1]["matches"]
    assert len(server.asked) == 3


def test_an_unknown_release_of_the_standard_library_is_refused(capsys, tmp_path):
    twin = write_twin(tmp_path, "", {"Assets.toml": '[Modelica]\nversion = "4"'})
    code, report = command(capsys, "assets", twin)
    assert code == 2
    assert '"3.2.3", "4.0.0", "4.1.0"' in report["diagnostics"][0]["message"]
