"""`sysml pull` and `sysml push`, against a server on loopback and element lists written here."""

import io
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest

from luncosim_sysml.api import client
from luncosim_sysml.api.standard import library_id
from twins import MANIFEST, command, prim, write_twin

TOKEN = "a-token-for-the-tests"
CASE = "case: P::Weigh\nscene: scene.usda\nuntil: 0.1\nmeasures:\n  probe.mass: {port: /Probe.mass, take: last}\n"
BODY = 'prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsMassAPI"]'


def ref(key):
    return {"@id": key}


def node(kind, /, *owned, key=None, **properties):
    return {"@type": kind, "owned": list(owned), **({"@id": key} if key else {}), **properties}


def named(kind, name, *owned, **properties):
    return node(kind, *owned, key=name, declaredName=name, **properties)


def link(kind, target):
    return node(kind, target=[ref(target)])


def held(*owned, by="OwningMembership", **properties):
    return [node(by, member, **properties) for member in owned]


def operation(operator, *operands, kind="OperatorExpression", more=()):
    features = (node("Feature", node("FeatureValue", operand), direction="in") for operand in operands)
    return node(kind, *held(*features, by="ParameterMembership"), *more, operator=operator)


def feature(key):
    return node("FeatureReferenceExpression", link("Membership", key))


def amount(number, unit):
    return operation("[", node("LiteralRational", value=number), feature(unit))


def mass():
    return operation(".", feature("subject"), kind="FeatureChainExpression", more=[link("Membership", "mass")])


def required(expression, *more, kind="requirement"):
    constraint = node("ConstraintUsage", node("ResultExpressionMembership", expression), *more)
    return node("RequirementConstraintMembership", constraint, **{"kind": kind} if kind else {})


def subject(key):
    return node(
        "SubjectMembership", node("ReferenceUsage", link("FeatureTyping", "Probe"), key=key, declaredName="probe")
    )


def flattened(tree, found):
    tree.setdefault("@id", f"e{len(found)}")
    found.append(tree)
    owned = [flattened(child, found) for child in tree.pop("owned")]
    is_relationship = tree["@type"].endswith(("Membership", "FeatureValue"))
    tree["ownedRelatedElement" if is_relationship else "ownedRelationship"] = owned
    return ref(tree["@id"])


def model(*more, grams=12_000):
    """A limit of 5 kg by default, which `light` redefines and `tiny` keeps. `more` goes into `light`."""
    kilogram = library_id("SI", "kilogram")  # not in the commit
    cap = named("AttributeUsage", "cap", node("FeatureValue", amount(5, kilogram), isDefault=True))
    limit = named(
        "RequirementDefinition",
        "Limit",
        *held(node("Documentation", body="It shall be\n light. ")),
        subject("subject"),
        *held(cap, by="FeatureMembership"),
        required(operation("<=", mass(), feature("cap"))),
    )
    own_cap = node("ReferenceUsage", link("Redefinition", "cap"), node("FeatureValue", amount(grams, "gram")))
    light = named("RequirementUsage", "light", link("FeatureTyping", "Limit"), *held(own_cap), *more)
    tiny = named("RequirementUsage", "tiny", link("FeatureTyping", "Limit"))
    links = (node("RequirementUsage", link("ReferenceSubsetting", name)) for name in ("light", "tiny"))
    objective = node("RequirementUsage", *held(*links, by="RequirementVerificationMembership"))
    case = named("VerificationCaseDefinition", "Weigh", subject("tested"), node("ObjectiveMembership", objective))
    probe = named("PartDefinition", "Probe", *held(named("AttributeUsage", "mass", link("FeatureTyping", "MassValue"))))
    by = node("SubjectMembership", node("ReferenceUsage", node("FeatureValue", feature("one"))))
    satisfy = node("SatisfyRequirementUsage", link("ReferenceSubsetting", "light"), by)
    one = named("PartUsage", "one", link("FeatureTyping", "Probe"))
    package = named(
        "Package", "P", *held(probe, limit, light, tiny, named("RequirementUsage", "prose"), case, one, satisfy)
    )
    found = []
    flattened(node("Namespace", *held(package)), found)
    flattened(named("AttributeUsage", "gram", isLibraryElement=True), found)
    flattened(named("AttributeDefinition", "MassValue", isLibraryElement=True), found)
    return {element["@id"]: element for element in found}


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def answer(self, content, status=200, **headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())

    def do_GET(self):
        server, url = self.server, urlsplit(self.path)
        server.requests.append((self.path, self.headers["Authorization"]))
        project = {"@id": "p", "name": "../Probe"} | ({"defaultBranch": ref("b")} if server.branches else {})
        branch = {"@id": "b", "name": "main", "head": ref(f"c{len(server.commits)}")}
        history = [{"@id": f"c{n + 1}", "previousCommit": ref(f"c{n}")} for n in range(len(server.commits))]
        routes = {"/projects": [project], "/projects/p": project, "/projects/p/commits": [*history, ref("c0")]}
        if server.branches:
            routes |= {"/projects/p/branches": [branch], "/projects/p/branches/b": branch}
        start = int(dict(parse_qsl(url.query)).get("page[after]", 0))
        if not url.path.endswith("/elements"):
            self.answer(routes.get(url.path), 200 if url.path in routes else 404)
        elif start and server.later_page:
            server.later_page(self)
        else:
            page = list(server.elements.values())[start : start + 40]
            following = f'<https://127.0.0.1:{server.server_port}/wrong?page[after]={start + 40}>; rel="next"'
            self.answer(page, **{"Link": following} if page else {})

    def do_POST(self):
        commit = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.commits.append((self.path, commit))
        for version in commit["change"]:
            self.server.elements[version["identity"]["@id"]] = version["payload"]
        self.server.elements = {key: element for key, element in self.server.elements.items() if element}
        self.answer(ref(f"c{len(self.server.commits)}"))


@pytest.fixture
def server(monkeypatch):
    monkeypatch.delenv(client.TOKEN_VARIABLE, raising=False)
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        vars(server).update(elements=model(), branches=True, later_page=None, requests=[], commits=[])
        server.url = f"http://127.0.0.1:{server.server_port}"
        thread = threading.Thread(target=server.serve_forever, args=(0.005,))
        thread.start()
        yield server
        server.shutdown()
        thread.join()


def weighing(folder, kilograms):
    files = {"twin.toml": MANIFEST + '[sysml]\npaths = ["."]\n', "weigh.verify.yaml": CASE}
    lines = f"float physics:mass = {kilograms}", "float3 physics:diagonalInertia = (1, 1, 1)"
    physics = prim("Physics", "uniform bool lunco:physics:planar = true", kind="PhysicsScene")
    return write_twin(folder, physics + prim("Probe", *lines, kind="Xform", meta=BODY), files)


@pytest.fixture
def twin(tmp_path):
    return weighing(tmp_path, 10)


@pytest.fixture
def pull(capsys, server, twin):
    return lambda *words: command(capsys, "sysml", "pull", server.url, "p", "--into", twin, *words)


@pytest.fixture
def push(capsys, server, twin):
    return lambda *words: command(capsys, "sysml", "push", server.url, "p", twin, *words)


@pytest.fixture
def verify(capsys, twin):
    return lambda: {row["id"]: row for row in command(capsys, "verify", twin)[1]["requirements"]}


def refusal(reply):
    assert reply[0] == 2
    return reply[1]["diagnostics"][0]["message"]


def verdicts_on(server):
    """Each annotated requirement and its VerdictKind, read from the server's elements."""

    def within(element):
        yield element
        for owned in element.get("ownedRelationship", []) + element.get("ownedRelatedElement", []):
            yield from within(server.elements[owned["@id"]])

    found = []
    for usage in (element for element in server.elements.values() if element["@type"] == "MetadataUsage"):
        targets = {part["@type"]: part["target"][0]["@id"] for part in within(usage) if "target" in part}
        found.append((targets["Annotation"], server.elements[targets["Membership"]]["declaredName"]))
    return sorted(found)


def test_a_pulled_model_is_judged_offline(server, twin, pull, verify, capsys):
    code, reply = pull()
    assert (code, reply["file"], reply["elements"]) == (0, str(twin / "Probe.sysmljson"), len(server.elements))
    asked = len(server.requests)
    rows = verify()
    found = {name: (row["status"], row.get("limit"), row.get("unit")) for name, row in rows.items()}
    assert found == {
        "P::light": ("pass", 12_000, "g"),
        "P::tiny": ("fail", 5, "kg"),
        "P::prose": ("unverified", None, None),
    }
    assert rows["P::light"]["text"] == "It shall be light."
    assert (
        json.loads((twin / "Probe.sysmljson").read_text().split("\n")[rows["P::light"]["line"] - 1][:-1])["@id"]
        == "light"
    )
    gaps = command(capsys, "coverage", twin)[1]["gaps"]
    assert {gap["requirement"] for gap in gaps if gap["kind"] == "no-satisfy"} == {"P::tiny", "P::prose"}
    assert len(server.requests) == asked


def true():
    return node("LiteralBoolean", value=True)


@pytest.mark.parametrize(
    "unknown",
    [
        lambda: node("NovelMembership", node("ConstraintUsage")),
        lambda: node("FeatureMembership", node("NovelUsage")),
        lambda: link("Subsetting", "nowhere"),
        lambda: required(true(), kind=None),
        lambda: required(true(), link("Conjugation", "cap")),
        lambda: required(true(), node("ResultExpressionMembership", true())),
        lambda: required(node("NovelExpression")),
        lambda: required(node("LiteralBoolean", value="false")),
        lambda: required(operation("<=", mass())),
        lambda: required(operation("<=", mass(), feature("nowhere"))),
        lambda: required(operation("<=", mass(), amount(99, "nowhere"))),
        lambda: required(operation("or", true(), true(), more=[link("NovelMembership", "cap")])),
    ],
)
def test_what_is_not_understood_is_an_error(server, pull, verify, unknown):
    server.elements = model(unknown())
    assert pull()[0] == 0
    rows = verify()
    assert (rows["P::light"]["status"], rows["P::tiny"]["status"]) == ("error", "fail")


def test_a_project_and_a_branch_by_name(server, twin, capsys):
    words = "sysml", "pull", server.url
    assert command(capsys, *words, "../Probe", "--branch", "main", "--into", twin)[1]["commit"] == "c0"
    assert "did you mean main?" in refusal(command(capsys, *words, "p", "--branch", "mian", "--into", twin))
    assert "no project a/b?c" in refusal(command(capsys, *words, "a/b?c", "--into", twin))
    assert "/projects/a%2Fb%3Fc" in dict(server.requests)


def test_a_server_without_branches(server, pull, push):
    server.branches = False
    assert pull()[1]["commit"] == "c0"
    assert push("--yes")[0] == 0
    assert server.commits[0][0] == "/projects/p/commits"
    assert pull()[1]["commit"] == "c1"
    assert pull("--commit", "c0")[1]["commit"] == "c0"
    assert "no branches" in refusal(pull("--branch", "main"))


@pytest.mark.parametrize(
    ("page", "message"),
    [
        (lambda handler: handler.answer({}, 500), "500"),
        (lambda handler: handler.answer({"detail": "no such page"}, 400), "no such page"),
        (lambda handler: handler.answer({"detail": f"{TOKEN} is wrong"}, 403), "403"),
        (lambda handler: handler.answer({}, 401), client.TOKEN_VARIABLE),
        (lambda handler: handler.answer({}, 302, Location="/moved"), "redirects"),
        (lambda handler: handler.answer([]), "not in the commit"),
        (lambda handler: handler.answer({}), "not a list"),
        (lambda handler: handler.answer([{"@id": "x"}]), "no @id or no @type"),
        (lambda handler: handler.answer([TOKEN]), "holds the token"),
        (lambda handler: handler.answer([node("Comment", key="x")], Link="<?page[after]=40>; rel=next"), "circle"),
        (lambda handler: None, "no answer"),
    ],
)
def test_a_failed_pull_leaves_the_last_one(server, twin, pull, monkeypatch, page, message):
    monkeypatch.setenv(client.TOKEN_VARIABLE, TOKEN)
    pull()
    before = {file: file.read_bytes() for file in twin.iterdir()}
    server.elements, server.later_page = model(grams=1), page
    reply = pull()
    assert message in refusal(reply)
    assert {file: file.read_bytes() for file in twin.iterdir()} == before
    assert TOKEN not in str((reply, before))
    assert all(path.startswith("/projects") and token == f"Bearer {TOKEN}" for path, token in server.requests)


@pytest.mark.parametrize(("limit", "value", "message"), [("MAX_PAGES", 2, "2 pages"), ("MAX_BYTES", 9000, "MiB")])
def test_limits(pull, monkeypatch, limit, value, message):
    monkeypatch.setattr(client, limit, value)
    assert message in refusal(pull())


def test_a_silent_server_times_out(server, pull):
    release = threading.Event()
    server.later_page = lambda _: release.wait()
    try:
        assert "raise --timeout" in refusal(pull("--timeout", "0.2"))
    finally:
        release.set()


def test_bad_urls_and_tokens_are_refused_before_any_request(server, twin, pull, capsys, monkeypatch):
    for url in (server.url.replace("//", "//me:secret@"), server.url + "?secret", "secret"):
        assert "secret" not in refusal(command(capsys, "sysml", "pull", url, "p", "--into", twin))
    monkeypatch.setenv(client.TOKEN_VARIABLE, "two\nlines")
    assert "set the token alone" in refusal(pull())
    monkeypatch.setenv(client.TOKEN_VARIABLE, TOKEN)
    monkeypatch.setattr(client, "_LOOPBACK", ())
    assert "unencrypted" in refusal(pull())
    assert server.requests == []


def test_a_damaged_file_is_refused(twin, pull, capsys):
    pull()
    (twin / "Probe.sysmljson").write_text('{"project": "p"')
    assert "pull again" in refusal(command(capsys, "coverage", twin))


def test_push_sends_only_what_changed(server, twin, pull, push, verify, capsys):
    pull()
    verify()
    before = command(capsys, "coverage", twin)
    assert push("--yes")[1]["status"] == "ok"
    assert server.commits[0][0] == "/projects/p/commits?branchId=b"
    assert verdicts_on(server) == [("light", "pass"), ("prose", "inconclusive"), ("tiny", "fail")]
    assert {key: server.elements[key] for key in model()} == model()
    assert "previousCommit" not in server.commits[0][1]
    for key, pushed in server.elements.items():
        if key not in model() and "owningRelationship" in pushed:
            assert ref(key) in server.elements[pushed["owner"]["@id"]]["ownedElement"]
    names = {it["name"] for it in server.elements.values() if it["@type"] == "MetadataUsage"}
    assert len(names) == 3
    assert (push("--yes")[1]["status"], len(server.commits)) == ("unchanged", 1)
    pull()
    assert command(capsys, "coverage", twin) == before
    count = len(server.elements)
    weighing(twin, 11)
    assert [row["status"] for row in push("--yes")[1]["verdicts"]] == ["stale", "stale"]
    assert verdicts_on(server) == [(name, "inconclusive") for name in ("light", "prose", "tiny")]
    assert len(server.elements) == count


def test_a_provisional_pass_is_not_pushed_as_a_pass(server, twin, pull, push, verify, capsys):
    pull()
    verify()
    weighing(twin, 9)
    command(capsys, "run", twin)
    pushed = {row["id"]: (row["status"], row["verdict"]) for row in push("--yes")[1]["verdicts"]}
    assert ("provisional", "inconclusive") in pushed.values()
    assert ("light", "inconclusive") in verdicts_on(server)


def test_push_removes_the_verdict_of_a_requirement_that_is_gone(server, pull, push):
    pull()
    push("--yes")
    server.elements["prose"]["@type"] = "PartUsage"
    pull()
    assert push("--yes")[1]["removed"] == 1
    assert [name for name, _ in verdicts_on(server)] == ["light", "tiny"]


def test_push_refuses_a_model_that_was_not_judged(server, twin, pull, push, verify):
    (twin / "weigh.verify.yaml").unlink()
    assert "pull it first" in refusal(push("--yes"))
    weighing(twin, 10)
    pull()
    verify()
    server.elements = model(grams=1)
    assert "not the one that was judged" in refusal(push("--yes"))
    assert server.commits == []


@pytest.mark.parametrize(("is_terminal", "typed", "sent"), [(True, "y\n", 1), (True, "\n", 0), (False, "y\n", 0)])
def test_push_asks_first(server, pull, push, monkeypatch, is_terminal, typed, sent):
    pull()
    monkeypatch.setattr("sys.stdin", type("Input", (io.StringIO,), {"isatty": lambda _: is_terminal})(typed))
    code, reply = push()
    assert (code, len(reply["verdicts"]), len(server.commits)) == (1 - sent, 3, sent)


@pytest.mark.parametrize(("is_composite", "status"), [(True, "fail"), (False, "pass")])
def test_only_a_composite_requirement_is_required(server, pull, verify, is_composite, status):
    inner = named("RequirementUsage", "inner", link("FeatureTyping", "Limit"), isComposite=is_composite)
    server.elements = model(node("FeatureMembership", inner))
    del server.elements["e0"], server.elements["e1"]  # a package may come without its root namespace
    server.elements["P"]["owningRelationship"] = ref("e1")
    pull()
    assert verify()["P::light"]["status"] == status
