"""What a statement that cannot be read may have been."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher, get_close_matches
from itertools import pairwise

from luncosim_core.diagnostics import Diagnostic
from luncosim_sysml.elements import NAMESPACE_KINDS, Element, Skip
from luncosim_sysml.tokens import BAD, NAME, STRING, words

Tokens = Sequence[tuple[str, str]]  # each one's kind and text

_BEFORE_A_USE = words(": :: . [ = :> :>> ::> + - * / ( , specializes subsets redefines default")
_CHANGE_VISIBILITY = words("import filter")
_REACH_OUT = words("satisfy verify bind binding about")


def is_like(word: str, keyword: str) -> bool:
    return bool(get_close_matches(word.lower(), [keyword], cutoff=0.8))


def is_near(written: str, name: str) -> bool:
    """Alike, or one keystroke apart, which is all that tells of a short name."""
    matcher = SequenceMatcher(None, written.lower(), name.lower())
    if not written or (min(len(written), len(name)) > 4 and matcher.quick_ratio() < 0.8):
        return False
    shared = sum(block.size for block in matcher.get_matching_blocks())
    return max(len(written), len(name)) - shared <= 1 or matcher.ratio() >= 0.8


def skipped_statement(problems: tuple[Diagnostic, ...], owner: Element, place: int, tokens: Tokens) -> Skip:
    """`place` is where the part that could be read stands among the owner's members, if there is any."""
    partial = owner.members[place] if place < len(owner.members) else None
    kinds, mentions = {kind for kind, _ in tokens}, _names(tokens)
    if any(kind is BAD and (text[0] in '/"' or "{" in text or "}" in text) for kind, text in tokens):
        return skipped_file(problems, list(owner.scopes())[-1], tokens)
    if owner.kind not in (*NAMESPACE_KINDS, "file"):
        # A requirement that is known for one takes the damage from those beside it.
        is_own = partial and partial.kind == "requirement" and not partial.role and _is_one_statement(tokens)
        declares = mentions if kinds & {"satisfy", "verify"} and "requirement" in kinds else frozenset()
        # A body with no keyword before it may be the previous statement's, cut off by a stray ';'.
        cut_off = owner.owner.members[-2:-1] if owner.owner and owner.kind == "ref" else []
        emptied = (element for element in cut_off if not element.members)
        return Skip(problems, (partial if partial and is_own else owner, *emptied), declares, mentions)
    damaged = [partial] if partial else []
    is_unknown = not partial or partial.kind == "ref"
    head = tokens[: next((index for index, (kind, _) in enumerate(tokens) if kind == "{"), len(tokens))]
    is_like_import = is_unknown and any(kind in ("::", "private", "public") for kind, _ in head)
    if is_like_import or any(kind in _CHANGE_VISIBILITY for kind, _ in head):
        damaged.append(owner)
    if not partial or not partial.label or partial.role:  # it may be the end of the statement before it
        is_start = partial and not is_unknown and not partial.role
        damaged += owner.members[max(place - 1, 0) : place] if not is_start else ()
    elif is_unknown and place and owner.members[place - 1].at.line == partial.at.line:
        damaged.append(owner.members[place - 1])
    may_open_package = "{" in kinds and (
        not head or any(is_like(text, "package") or kind == "namespace" for kind, text in head)
    )
    if kinds & _REACH_OUT and (is_unknown or any(kind in _REACH_OUT for kind, _ in head)):
        return Skip(problems, tuple(damaged), mentions, mentions, may_open_package)
    if (partial and partial.name and not is_unknown) or [kind for kind, _ in head[:2]] == [NAME, "."]:
        head = [token for (before, _), token in pairwise([("", ""), *head]) if before not in _BEFORE_A_USE]
    keywords = {text for kind, text in head if kind == text and text.isalpha()}  # one may be meant as a name
    return Skip(problems, tuple(damaged), _names(head) | keywords, mentions, may_open_package)


def skipped_file(problems: tuple[Diagnostic, ...], root: Element, unread: Tokens) -> Skip:
    """Any name in it may have been meant to stand further out."""
    names = _names(unread)
    return Skip(problems, (root,), names, names, may_open_package=True)


def _is_one_statement(tokens: Tokens) -> bool:
    kinds = [kind for kind, _ in tokens]
    head = kinds[: kinds.index("{")] if "{" in kinds else kinds
    return not {"assume", "require", "subject", "attribute", "constraint", "import", ":>>"}.intersection(head)


def _names(tokens: Tokens) -> frozenset[str]:
    names = {text for kind, text in tokens if kind is NAME}
    for kind, text in tokens:
        if kind is BAD or (kind in (NAME, STRING) and re.search("[;{}]", text)):  # a quote may have run on
            names.update(re.findall(r"\w+", text), re.findall(r"(?='([^'\n]+)')", text))
    return frozenset(names)
