"""A requirement that a part satisfies is judged on that part's own values, as if its subject were bound to it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from luncosim_runtime.verification.occurrences import is_several
from luncosim_runtime.verification.part_trees import counterpart, part_tree
from luncosim_runtime.verification.parts import Satisfiers
from luncosim_sysml import CaseInstances, Catalog, Element, Expander, Instance, ModelError, Requirement


def adopt_satisfiers(
    catalog: Catalog, satisfiers: Satisfiers, world: CaseInstances, roots: Sequence[Requirement]
) -> list[Instance]:
    """Bind each open subject to the one part that satisfies its requirement.

    Returns the parts that the case's subject stands for.
    """
    chosen: dict[Instance, Instance] = {}
    by_open: dict[Instance, dict[Instance, None]] = defaultdict(dict)
    for host, counted in _hosts(world, catalog, roots):
        with suppress(ModelError):  # judging the requirement says why
            subject = world.with_role(host, "subject") or world.subject
            if not subject or (given := world.follow(subject)).element.role != "subject":
                continue
            if any(member.kind != "metadata" for member in given.element.members):
                continue  # it has features of its own, which no part could stand in for
            parts = satisfiers.about(world, counted, subject if world.is_typed(subject) else given)
            if len(parts) != 1 or is_several(world, parts[0]) or not world.conforms(parts[0], given):
                continue
            by_open[given][parts[0]] = None
            views = [host, *map(world.instance_of, (counted, *satisfiers.links(world, counted, parts)))]
            for view in views:
                if (each := world.with_role(view, "subject")) and world.follow(each) is given:
                    chosen.setdefault(each, parts[0])
    chosen = {given: next(iter(found)) for given, found in by_open.items() if len(found) == 1} | chosen
    for subject, part in chosen.items():
        world.identify(subject, part)
    return list(by_open[world.subject]) if world.subject else []


def _hosts(world: CaseInstances, catalog: Catalog, roots: Sequence[Requirement]) -> Iterator[tuple[Instance, Element]]:
    """Each requirement that is judged or is around one, with the requirement that a `satisfy` would name."""
    expander = Expander(world, catalog)
    for root in roots:
        yield from ((each.instance, each.credited) for each in root.walk() if each.credited)
        with suppress(ModelError):
            around = expander.surroundings(root.instance)
            yield from ((outer, outer.element) for outer in around if outer.element in catalog.counted)


def unheeded_values(
    world: CaseInstances, satisfiers: Satisfiers, requirement: Requirement, reads: Sequence[Instance]
) -> Iterator[str]:
    """Where a subject stays open, each satisfying part that has another value than one that was read."""
    subject = world.with_role(requirement.instance, "subject")
    if not subject or all(outer.element.role != "subject" for outer in world.follow(subject).ancestors()):
        return
    judged = world.follow(subject)
    for part in satisfiers.about(world, requirement.credited, subject if world.is_typed(subject) else judged):
        yield from _own_value(world, reads, judged, part, "bind the case's subject to that part")


def other_satisfiers(
    world: CaseInstances,
    satisfiers: Satisfiers,
    requirement: Requirement,
    reads: Sequence[Instance],
    parts: Sequence[Instance],
) -> Iterator[str]:
    """Satisfying parts that no case can be about, for their type or a bound subject. `parts` are the judged ones.

    A piece of the subject only answers for the requirement, and a whole stands for the subjects that it holds.
    """
    subject, credited = world.with_role(requirement.instance, "subject"), requirement.credited
    if credited and not subject:
        yield from _read_from_its_type(world, satisfiers.each(world, credited), reads)
    if not (subject and credited):
        return
    judged, declared = world.follow(subject), world.with_role(world.instance_of(credited), "subject")
    wanted = subject if world.is_typed(subject) else judged
    meant = [] if declared and world.value_of(declared) else satisfiers.about(world, credited, wanted)
    pieces = [it for it in parts if it is not judged and judged in it.ancestors()]
    types = {it for piece in pieces for it in world.model.lineage(piece.element) if it.is_definition}
    types -= set(world.model.lineage(judged.element))
    for part in (it for it in satisfiers.each(world, credited) if it not in meant and it not in parts):
        tree = part_tree(world, [part])
        is_piece = any(world.conforms(it, wanted) for it in list(part.ancestors())[1:] if world.is_part(it))
        if judged in tree or is_piece or not world.is_part(part):
            continue
        held = [it for it in tree if world.conforms(it, wanted)]
        for each in held or [part] * types.isdisjoint(world.model.lineage(part.element)):
            fix = "make that part the subject, with the subject's type, or correct the 'satisfy'"
            yield from _own_value(world, reads, judged, each, fix)


def _read_from_its_type(world: CaseInstances, parts: Iterable[Instance], reads: Sequence[Instance]) -> Iterator[str]:
    """`Rover::mass` is not the mass of a rover that has its own."""
    around = dict.fromkeys(outer for it in reads for outer in it.ancestors())
    for part in (it for it in parts if it not in around and world.is_part(it)):
        for general in around:
            if general.element.is_definition and general.element in world.model.lineage(part.element):
                yield from _own_value(world, reads, general, part, "give the requirement a subject, and read that")


def _own_value(
    world: CaseInstances, reads: Sequence[Instance], judged: Instance, part: Instance, fix: str
) -> Iterator[str]:
    for feature in reads:
        own = counterpart(world, feature, judged, part)
        value, read = own and world.value_of(own), world.value_of(feature)
        if value and not (read and read.expression is value.expression):
            yield f"{part} satisfies it, and has its own value of {own}; {fix} ({value.expression.at})"
            return
