"""Which of a Twin's requirement files cannot bear on a case, so that a study outlives an edit to another mission."""

from collections import defaultdict
from pathlib import Path

from luncosim_runtime.requirement_files.names import is_requirement_file
from luncosim_runtime.verification.plan import AnyCase, Case, Plan


def unrelated_files(plan: Plan, *cases: AnyCase) -> frozenset[Path]:
    """Those that bear on none of the cases.

    One file reaches into another by an outermost name. Any mention of one, even in a comment, ties the two.
    """
    names: dict[Path, set[bytes]] = defaultdict(set)
    for root in plan.model.roots:
        own = [name for member in root.members for name in (member.name, member.id)]
        # An import, or a name that has several spellings, could matter anywhere: the empty name is in every text.
        plain = {name.encode() if name and name.isascii() and name.isidentifier() else b"" for name in own}
        names[Path(root.at.file)] |= plain | (
            {b""} if root.imports or is_requirement_file(Path(root.at.file)) else set()
        )
    texts = {file: file.read_bytes().replace(b"\0", b"") for file in plan.files}  # so that UTF-16 is found too
    # The scene's other cases may say when this one ends.
    scenes = {case.scene for case in cases}
    tied = {Path(other.location.file) for other in plan.all_cases if other.scene in scenes}
    for case in (it for it in cases if isinstance(it, Case)):  # it may name its requirements by their ids alone
        tied |= {Path(it.instance.element.at.file) for it in case.binding.requirements}
    declared, written = set[bytes](), [case.name.encode() for case in cases]
    apart = set(plan.files)
    while found := {
        file
        for file in apart
        if file in tied
        or any(name in texts[file] for name in declared)
        or any(name in text for name in names[file] for text in written)
    }:
        apart -= found
        declared = {name for file in found for name in names[file] if name}
        written = [texts[file] for file in found]
    return frozenset(apart)
