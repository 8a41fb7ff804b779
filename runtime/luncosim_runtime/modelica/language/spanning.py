"""The graph of overdetermined connectors, such as the orientations of a multibody model. A loop in it is cut."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from luncosim_runtime.modelica.language import syntax as s
from luncosim_runtime.modelica.translate.refusals import invalid
from luncosim_runtime.modelica.translate.sets import Sets

Edge = tuple[str, str]  # by the paths of its two ends
_GROUND = ""  # joined to every root


@dataclass
class Graph:
    roots: dict[str, s.Span] = field(default_factory=dict)
    candidates: list[tuple[float, str]] = field(default_factory=list)  # each with its priority
    branches: dict[Edge, s.Span] = field(default_factory=dict)
    depths: dict[str, int] = field(default_factory=dict)

    def cut(self, connections: Sequence[tuple[Edge, s.Span]]) -> set[int]:
        """The connections that would close a loop. This also picks the roots."""
        parts, trees, joined = Sets[str](), Sets[str](), Sets[str]()
        for edge in (*self.branches, *(edge for edge, _ in connections), *((_GROUND, it) for it in self.roots)):
            parts.join(*edge)
        for root in self.roots:
            trees.join(_GROUND, root)
        for edge, at in self.branches.items():
            if not trees.join(*edge):
                raise invalid("this branch closes a loop, or joins two roots", "cut it with a connection", at.location)
        chosen = [it for _, it in sorted(self.candidates, key=lambda it: it[0]) if parts.join(_GROUND, it)]
        for root in chosen:
            trees.join(_GROUND, root)
        for edge, at in (*self.branches.items(), *connections):
            if parts.lead(edge[0]) != parts.lead(_GROUND):
                raise invalid(f"no root is connected to {edge[0]}", "connect it to one", at.location)
        kept, cut = list(self.branches), set()
        for number, (edge, _) in enumerate(connections):
            if trees.join(*edge):
                joined.join(*edge)
                kept.append(edge)
            elif joined.join(*edge):  # otherwise it only says again what other connections have
                cut.add(number)
        self._measure([*self.roots, *chosen], kept)
        return cut

    def _measure(self, roots: list[str], edges: Sequence[Edge]) -> None:
        neighbours = defaultdict(list)
        for one, other in edges:
            neighbours[one].append(other)
            neighbours[other].append(one)
        self.depths = dict.fromkeys(roots, 0)
        for node in roots:
            for other in (it for it in neighbours[node] if it not in self.depths):
                self.depths[other] = self.depths[node] + 1
                roots.append(other)

    def is_rooted(self, node: str) -> bool | None:
        """Whether it is nearer to the root than the other end of its one branch. None if it has no such branch."""
        others = [other for one, other in self.branches if one == node]
        return self.depths[node] < self.depths[others[0]] if len(others) == 1 else None
