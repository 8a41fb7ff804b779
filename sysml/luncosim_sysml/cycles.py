"""Cycles in a graph of elements, found in one pass and without recursion."""

from collections.abc import Iterator, Mapping, Sequence

from luncosim_sysml.elements import Element


def cycles(edges: Mapping[Element, Sequence[Element]]) -> Iterator[list[Element]]:
    """Cycles that share no element, each in the order of its edges. A tangle gives at least one."""
    seen: set[Element] = set()
    for start in edges:
        if start in seen:
            continue
        seen.add(start)
        path, places, branches = [start], {start: 0}, [iter(edges[start])]
        reported = 0  # the path up to here has been part of a cycle already
        while path:
            following = next(branches[-1], None)
            if following is None:
                del places[path.pop()]
                branches.pop()
                reported = min(reported, len(path))
            elif following not in seen:
                seen.add(following)
                places[following] = len(path)
                path.append(following)
                branches.append(iter(edges.get(following, ())))
            elif places.get(following, -1) >= reported:
                yield path[places[following] :]
                reported = len(path)
