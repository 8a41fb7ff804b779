"""Routes written as BehaviorTree.CPP v4 XML."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any
from xml.parsers import expat

from luncosim_core.diagnostics import advice
from luncosim_runtime.scene.behaviours import MAX_DEPTH, MAX_NODES, Builder, Finder, TreeError, number, only
from luncosim_runtime.scene.routes import RouteNode

_OF_LIST = {
    "Sequence": "seq",
    "Fallback": "sel",
    "ReactiveSequence": "reactive_seq",
    "ReactiveFallback": "reactive_sel",
}
_OF_ONE = {
    "Inverter": "invert",
    "ForceSuccess": "force_ok",
    "ForceFailure": "force_fail",
    "KeepRunningUntilFailure": "forever",
}
_COUNTED = {"Repeat": ("repeat", "num_cycles"), "RetryUntilSuccessful": ("retry", "num_attempts")}
_TIMED = {"Timeout": "msec", "Delay": "delay_msec", "Sleep": "msec"}
_CONSTANT = {"AlwaysSuccess": "succeed", "AlwaysFailure": "fail"}
_STANDARD = (*_OF_LIST, "Parallel", *_OF_ONE, *_COUNTED, *_TIMED, *_CONSTANT, "SubTree")
_EXPLICIT = ("Action", "Condition", "Control", "Decorator")  # these name their node in ID
_LABELS = ("name", "_description", "_autoremap")  # no route has a blackboard to remap


@dataclass
class _Element:
    tag: str
    attributes: dict[str, str]
    line: int
    children: list["_Element"] = field(default_factory=list)


def read_tree(text: str, find: Finder) -> RouteNode:
    """Raises TreeError."""
    root = _parse(text)
    with _at(root):
        if root.tag != "root" or root.attributes.get("BTCPP_format", "4") != "4":
            raise TreeError('this is not a BehaviorTree.CPP v4 file; start it with <root BTCPP_format="4">')
        trees: dict[str, _Element] = {}
        for element in root.children:
            with _at(element):
                if element.tag == "BehaviorTree":
                    if trees.setdefault(name := element.attributes.get("ID", ""), element) is not element:
                        raise TreeError(f"there are two trees named {name:.80}; rename one")
                elif element.tag != "TreeNodesModel":  # an editor's palette
                    raise TreeError(f"{element.tag:.80} is not supported; keep the trees in one file", "unsupported")
        main = root.attributes.get("main_tree_to_execute")
        if main is None and len(trees) != 1:
            raise TreeError(f"the file has {len(trees)} trees; name one in main_tree_to_execute")
        return _Trees(trees, Builder(find)).named(next(iter(trees)) if main is None else main, 1)


class _Trees:
    def __init__(self, trees: Mapping[str, _Element], builder: Builder) -> None:
        self._trees = trees
        self._builder = builder
        self._open: list[str] = []

    def named(self, name: str, depth: int) -> RouteNode:
        if name not in self._trees:
            raise TreeError(f"there is no tree {name:.80}; {advice(name[:80], self._trees, 'add it')}")
        if name in self._open:
            raise TreeError(f"the tree {name:.80} contains itself; use Repeat")
        self._open.append(name)
        with _at(tree := self._trees[name]):
            (node,) = self._children(tree, tree.tag, depth, 1)
        self._open.pop()
        return node

    def _children(self, element: _Element, tag: str, depth: int, wanted: int | None = None) -> tuple[RouteNode, ...]:
        if wanted not in (None, len(element.children)):
            fix = "give it one, such as a Sequence" if wanted else "remove them"
            raise TreeError(f"{tag} has {len(element.children)} children; {fix}")
        nodes = []
        for child in element.children:
            with _at(child):
                nodes.append(self._node(child, depth))
        return tuple(nodes)

    def _node(self, element: _Element, depth: int) -> RouteNode:
        self._builder.count(depth)
        given = {key: value for key, value in element.attributes.items() if key not in _LABELS}
        tag = given.pop("ID", element.tag) if element.tag in _EXPLICIT else element.tag
        fields = {key: _value(value) for key, value in given.items()}

        def children(wanted: int | None, *keys: str) -> tuple[RouteNode, ...]:
            only(tag, fields, keys)
            return self._children(element, tag, depth + 1, wanted)

        if tag in _OF_LIST:
            return RouteNode(_OF_LIST[tag], children(None))
        if tag in _OF_ONE:
            return RouteNode(_OF_ONE[tag], children(1))
        if tag in _CONSTANT:
            return RouteNode(_CONSTANT[tag], children(0))
        if tag == "Parallel":
            return RouteNode(_parallel(fields, len(element.children)), children(None, "success_count", "failure_count"))
        if tag == "SubTree":
            children(0, "ID")
            return self.named(given.get("ID", ""), depth + 1)
        if tag in _COUNTED:
            kind, key = _COUNTED[tag]
            times = fields.get(key, -1)
            return RouteNode(
                kind, children(1, key), numbers={} if times == -1 else {"times": number(tag, key, times, whole=True)}
            )
        if tag in _TIMED:
            key = _TIMED[tag]
            inner, numbers = children(int(tag != "Sleep"), key), {"seconds": number(tag, key, fields.get(key)) / 1000}
            if tag == "Timeout":
                return RouteNode("timeout", inner, numbers=numbers)
            return RouteNode("seq", (RouteNode("wait", numbers=numbers), *inner))
        leaf = self._builder.leaf(tag, fields, _STANDARD)
        children(0, *fields)
        return leaf


def _parallel(fields: Mapping[str, Any], size: int) -> str:
    successes, failures = fields.get("success_count", -1), fields.get("failure_count", 1)
    if successes in (-1, size):  # one failure then puts success out of reach
        return "par_all"
    if successes == 1 and failures in (-1, size):
        return "par_race"
    fix = 'use success_count="-1", or success_count="1" with failure_count="-1"'
    raise TreeError(f"Parallel is not supported with these counts; {fix}", "unsupported")


def _value(text: str) -> object:
    """A number, JSON as LunCoSim writes lists, or else the text."""
    for read in (float, json.loads):
        try:
            return read(text)
        except (ValueError, RecursionError):
            continue
    return text.strip()


@contextmanager
def _at(element: _Element) -> Iterator[None]:
    try:
        yield
    except TreeError as problem:
        problem.line = problem.line or element.line
        raise


def _parse(text: str) -> _Element:
    body = text.lstrip()  # a declaration must come first, and an inline tree is often indented
    skipped = text.count("\n", 0, len(text) - len(body))
    parser, stack, elements = expat.ParserCreate(), [_Element("", {}, 0)], 0

    def refusal(message: str, code: str) -> TreeError:
        return TreeError(message, code, parser.CurrentLineNumber + skipped)

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal elements
        elements += 1
        if len(stack) > MAX_DEPTH + 2 or elements > MAX_NODES:
            raise refusal(f"the tree is over {MAX_DEPTH} deep or has over {MAX_NODES} nodes; split it", "too-large")
        stack[-1].children.append(element := _Element(tag, attributes, parser.CurrentLineNumber + skipped))
        stack.append(element)

    def doctype(*_: object) -> None:
        """Without one there are no entities, so nothing can expand or reach a file."""
        raise refusal("a behaviour tree cannot have a DOCTYPE; remove it", "unsupported")

    parser.StartElementHandler, parser.StartDoctypeDeclHandler = start, doctype
    parser.EndElementHandler = lambda _: stack.pop()
    try:
        parser.Parse(body, True)
    except expat.ExpatError as problem:
        message = f"this is not valid XML ({expat.ErrorString(problem.code)}); correct it"
        raise TreeError(message, "syntax", problem.lineno + skipped) from None
    return stack[0].children[0]
