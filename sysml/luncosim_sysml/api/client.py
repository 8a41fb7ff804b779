"""HTTP to one Systems Modeling API server. Every request goes to the base URL that the user gave, and nowhere else."""

import os
import re
import time
from collections.abc import Callable, Iterator, Mapping
from http import HTTPStatus
from urllib.parse import parse_qsl, quote, urlsplit

import httpx
import msgspec

from luncosim_core.diagnostics import InputError, advice, error
from luncosim_sysml.api.graph import Json, MalformedError, element_of, ids, text
from luncosim_sysml.api.snapshot import Snapshot

TOKEN_VARIABLE = "LUNCOSIM_SYSML_TOKEN"
PAGE_SIZE = 1000
MAX_PAGES = 10_000
MAX_BYTES = 256 * 2**20  # of one listing
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_SHORTEST_SECRET = 16  # a shorter token may be in a model by chance
_UNSUPPORTED = (404, 405, 501)


class ApiError(InputError):
    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(error("sysml-api", message))
        self.status = status


class Head(msgspec.Struct, frozen=True):
    commit: str
    branch: str = ""  # none on a server without branches


class ApiClient:
    def __init__(self, url: str, timeout: float, progress: Callable[[str], None] = lambda _: None) -> None:
        self._base = _base_url(url)
        self._timeout = timeout
        self._progress = progress
        headers = {"Accept": "application/json"}
        if token := os.environ.get(TOKEN_VARIABLE, "").strip().removeprefix("Bearer "):
            if not re.fullmatch("[!-~]+", token):
                raise ApiError(f"{TOKEN_VARIABLE} has a space or a character that is not ASCII; set the token alone")
            if self._base.scheme == "http" and self._base.host not in _LOOPBACK:
                raise ApiError(f"the token would travel unencrypted; use https, or unset {TOKEN_VARIABLE}")
            headers["Authorization"] = f"Bearer {token}"
        self._token = token
        # A proxy would see a token that is sent over plain HTTP, and cannot reach this machine's loopback.
        self._http = httpx.Client(headers=headers, timeout=timeout, trust_env=self._base.host not in _LOOPBACK)

    def close(self) -> None:
        self._http.close()

    def project(self, wanted: str) -> Json:
        """The project with that id, or failing that, with that name."""
        try:
            return self._object("projects", wanted)
        except ApiError as problem:
            if problem.status not in (400, 404, 422):
                raise
        return _pick("project", wanted, list(self._listing("projects")))

    def head(self, project: Json, branch: str = "") -> Head:
        path = ("projects", project["@id"])
        if branch:
            try:
                found = _pick("branch", branch, list(self._listing(*path, "branches")))
            except ApiError as problem:
                if problem.status in _UNSUPPORTED:
                    raise ApiError("this server has no branches; leave out --branch") from None
                raise
        elif default := ids(project, "defaultBranch"):
            try:
                found = self._object(*path, "branches", default[0])
            except ApiError as problem:
                if problem.status not in _UNSUPPORTED:
                    raise
                return self._newest(path)
        else:
            return self._newest(path)
        if not (commits := ids(found, "head", "referencedCommit")):
            raise ApiError("the branch has no commit; commit a model to it first")
        return Head(commits[0], found["@id"])

    def snapshot(self, project: str, commit: str) -> Snapshot:
        listed = self._listing("projects", project, "commits", commit, "elements")
        return Snapshot(project, commit, [element_of(item) for item in listed])

    def commit(self, project: str, head: Head, versions: list[Json]) -> str:
        body: Json = {"@type": "Commit", "description": "Verification verdicts", "change": versions}
        query = {"branchId": head.branch} if head.branch else {}
        content, _ = self._request(("projects", project, "commits"), query, MAX_BYTES, msgspec.json.encode(body))
        return str(_identified(_decoded(content))["@id"])

    def _newest(self, project: tuple[str, ...]) -> Head:
        """Servers list commits in either order, so the newest is the one that no other follows."""
        commits = list(self._listing(*project, "commits"))
        followed = {key for commit in commits for key in ids(commit, "previousCommit", "previousCommits")}
        tips = [commit["@id"] for commit in commits if commit["@id"] not in followed]
        if len(tips) != 1:
            what = f"{len(tips)} commits could be the newest; pull one with --commit" if tips else ""
            raise ApiError(what or "the project has no commit; commit a model to it first")
        return Head(tips[0])

    def _object(self, *path: str) -> Json:
        return _identified(_decoded(self._request(path, {}, MAX_BYTES)[0]))

    def _listing(self, *path: str) -> Iterator[Json]:
        first = query = {"page[size]": str(PAGE_SIZE)}
        asked: set[frozenset[tuple[str, str]]] = set()
        room, count = MAX_BYTES, 0
        while (cursor := frozenset(query.items())) not in asked:
            if len(asked) == MAX_PAGES:
                raise ApiError(f"the server lists more than {MAX_PAGES} pages of {path[-1]}; split the project")
            asked.add(cursor)
            content, following = self._request(path, query, room)
            room -= len(content)
            if not isinstance(page := _decoded(content), list):
                raise MalformedError(f"its {path[-1]} are not a list")
            yield from (element_of(item) if path[-1] == "elements" else _identified(item) for item in page)
            count += len(page)
            self._progress(f"{count} {path[-1]}")
            if not following:
                return
            # Only the cursor is taken from the link: servers behind a proxy name the wrong scheme and host.
            query = first | dict(parse_qsl(following.partition("?")[2].partition("#")[0].replace("+", "%2B")))
            if not page and frozenset(query.items()) in asked:
                return
        raise ApiError(f"the server's pages of {path[-1]} go round in a circle; report it to its administrator")

    def _request(
        self, path: tuple[str, ...], query: Mapping[str, str], room: int, body: bytes | None = None
    ) -> tuple[bytes, str]:
        """The answer, and its link to the next page."""
        if any(step in ("", ".", "..") for step in path):
            raise ApiError("an id is empty or only dots; give a project's or a commit's id")
        route = "/".join(quote(step, safe="", errors="replace") for step in path)
        url = f"{str(self._base).rstrip('/')}/{route}"
        method, headers = ("GET", {}) if body is None else ("POST", {"Content-Type": "application/json"})
        unsure = "" if body is None else ". The commit may have been made, and pushing again is safe"
        deadline, content = time.monotonic() + self._timeout, bytearray()
        try:
            with self._http.stream(method, url, params=query, content=body, headers=headers) as answer:
                for chunk in answer.iter_bytes():
                    content += chunk
                    if len(content) > room:
                        raise ApiError(f"the server sends more than {MAX_BYTES // 2**20} MiB; split the project")
                    if time.monotonic() > deadline:
                        raise httpx.ReadTimeout("")
                has_token = bool(self._token) and self._token.encode() in content
                if not answer.is_success:
                    # What a server says of a credential may quote it in some other form.
                    said = b"" if has_token or answer.status_code in (401, 403) else bytes(content)
                    raise ApiError(_refusal(f"{method} {url}", answer.status_code, said), answer.status_code)
                if has_token and len(self._token) >= _SHORTEST_SECRET:
                    raise ApiError("the server's answer holds the token, so it is not kept; use another token")
                return bytes(content), _next_link(answer.headers.get("Link", ""))
        except httpx.TimeoutException:
            raise ApiError(f"{url} did not answer in {self._timeout:g} s; raise --timeout{unsure}") from None
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as problem:
            # A protocol error quotes what the server sent, which may repeat the token.
            reason = problem if isinstance(problem, httpx.ConnectError) else type(problem).__name__
            raise ApiError(f"no answer from {url} ({reason}); check the URL and the server{unsure}") from None


def _next_link(header: str) -> str:
    for target, parameters in re.findall(r"<([^<>]*)>([^<]*)", header):
        relation = re.search(r'rel\s*=\s*(?:"([^"]*)"|(\w+))', parameters, re.IGNORECASE)
        if relation and "next" in (relation[1] or relation[2] or "").lower().split():
            return str(target)
    return ""


def _base_url(url: str) -> httpx.URL:
    try:
        parts, base = urlsplit(url), httpx.URL(url)
        is_valid = parts.scheme in ("http", "https") and base.host and parts.port != 0 and not {"?", "#"} & set(url)
    except (ValueError, httpx.InvalidURL):
        is_valid = False
    if not is_valid:
        raise ApiError("this is not a server's base URL; write it as https://HOST[:PORT][/PATH]")
    if base.userinfo:
        raise ApiError(f"the URL holds a user name or a password; put a token in {TOKEN_VARIABLE} instead")
    return base


def _refusal(request: str, status: int, content: bytes) -> str:
    fix = {
        401: f"put a valid token in {TOKEN_VARIABLE}",
        403: f"put a token that allows this in {TOKEN_VARIABLE}",
        404: "check the URL and the ids",
        409: "the branch has moved, so try again",
    }.get(
        status, "redirects are not followed, so give the final URL" if 300 <= status < 400 else "see the server's log"
    )
    phrase = next((known.phrase for known in HTTPStatus if known == status), "")
    said = " ".join(content[:300].decode(errors="replace").split()) if content.startswith(b"{") else ""
    return " ".join(filter(None, [f"{request} was answered with {status}", phrase, said])) + f"; {fix}"


def _decoded(content: bytes) -> object:
    try:
        return msgspec.json.decode(content)
    except (ValueError, RecursionError, msgspec.DecodeError):
        raise MalformedError("it is not JSON") from None


def _identified(item: object) -> Json:
    if not isinstance(item, dict) or not text(item, "@id"):
        raise MalformedError("an object has no @id")
    return item


def _pick(what: str, wanted: str, listed: list[Json]) -> Json:
    found = [item for item in listed if item["@id"] == wanted] or [i for i in listed if text(i, "name") == wanted]
    if len(found) > 1:
        raise ApiError(f"more than one {what} is called {wanted}; give its id, such as {found[0]['@id']}")
    if not found:
        names = [text(item, "name", "@id") for item in listed]
        known = f"the server has {', '.join(names[:10]) or 'none'}"
        raise ApiError(f"there is no {what} {wanted}; {advice(wanted, names, known)}")
    return found[0]
