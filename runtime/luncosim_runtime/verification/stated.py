"""The quantities that a requirement states, in its text or its title, and what each is there for."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from luncosim_core.units import Unit
from luncosim_runtime.requirement_files.items import TEXT, TITLE, folded
from luncosim_runtime.verification.numerals import figures_in, number_of, unit_of
from luncosim_sysml.elements import Imported

# An aside may limit what is required, as in "keep the load on the bus below 60 W", or say where that holds.
Role = Literal["limit", "aside", "condition", "context", "tolerance"]

_WAY = re.compile(
    r"(?:(?P<ceiling>[≤⩽<]=?|\b(?:at most|up to|(?:at or )?below|under|(?:less|lower|fewer|colder|slower|shorter) than"
    r"|limited to|max(?:imum)?\.?(?: of)?))"
    r"|[≥⩾>]=?|\b(?:at least|down to|(?:at or )?above|(?:more|greater|higher|hotter|faster|longer) than"
    r"|exceed(?:s|ing)?|min(?:imum)?\.?(?: of)?))(?: or equal to)?[ :+-]*$"
)
_WAY_AFTER = re.compile(
    r" ?\(?(?:(?P<ceiling>or (?:less|below|lower)|max(?:imum)?)|or (?:more|above|higher)|minimum)\b"
)
_EXTREME = re.compile(r"\b(?:(?P<ceiling>max|maximum|upper)|min|minimum|lower)\b")
_NEGATION = re.compile(r"\b(?:not|never|no|neither|cannot|without|avoid|prevent)\b")
_NO_SUBJECT = re.compile(
    r"(?:^|, | and )(?:at |under )?(?:no|none|nothing|neither)\b(?:(?!, )(?!\b(?:shall|must)\b).)*(?:shall|must)$"
)
_SHALL = re.compile(r"\b(?:shall|must)\b")
_CONDITION = re.compile(r"\b(?:if|when|whenever|while|where|unless|until|once|except|provided|given|assuming)\b")
_ASIDE = re.compile(
    r"\b(?:at(?! most| least| or)|in|on|for|with|without|during|after|before|from|by|over|of|that|which|so|because"
    r"|to(?! \d)|or(?! below| above| equal)"
    r"|withstand|survive|tolerate|endure|operate|work|function|support|handle|accept|rated)\b"
)
_MENTION = re.compile(
    r"\b(?:the|an?|its|their|at|in|on|for|with|during|after|before|from|by|over|every|each|per|about|around"
    r"|approximately|nominal(?:ly)?|typical(?:ly)?|was|of|to)[ :+]*$"
)
_NOT_DEMANDED = re.compile(
    r"\b(?:goal|target|objective|nominal|typical|measured|actual|predicted|estimated|previous)\b"
)
_RELATIVE = re.compile(r" (?:above|below|over|under|of|per|off|short|beyond|more|less|(?!after|either)\w+er than)\b")
HEADING_UNIT = re.compile(r"[(\[]([^()\[\]]+)[)\]]\s*$")
_LOOK_BACK = 300


class Stated(Struct, frozen=True):
    number: float
    unit: Unit
    words: str
    where: str  # "text", "title" or a column's heading
    role: Role
    is_ceiling: bool | None = None  # None if the words do not say
    is_band: bool = False  # it is one of two ends
    is_symbol: bool = False  # its side is given as ≤ or ≥, which no verb can turn round

    def value(self, is_level: bool) -> float:
        """In SI."""
        return self.number * self.unit.scale + self.unit.offset * is_level


def stated_by(text: str, imported: Imported | None) -> list[Stated]:
    others = other_prose(imported) if imported else ()
    return [it for where, said in (("text", text), *others) for it in stated_in(said, where)]


def other_prose(imported: Imported) -> Iterator[tuple[str, str]]:
    """The title, and a second column of text, if they state a quantity."""
    texts = ((name, it) for name, it in imported.attributes if folded(name) in (*TEXT, *TITLE))
    return ((name, it) for name, it in (("title", imported.title), *texts) if stated_in(it, name))


def side_named(heading: str) -> bool | None:
    """Whether it heads a ceiling or a floor, if it says."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", heading).lower()
    extreme = _EXTREME.search(HEADING_UNIT.sub("", words)) or _EXTREME.search(words.replace("(min)", ""))
    return bool(extreme["ceiling"]) if extreme else None


@lru_cache(maxsize=1024)
def stated_in(text: str, where: str) -> tuple[Stated, ...]:
    figures, found = figures_in(text), list[Stated]()
    is_taken = False  # by the figure before it
    for figure, following in zip(figures, (*figures[1:], None), strict=False):
        if is_taken:
            is_taken = False
        elif following and (pair := _pair(figure, following, where)):
            found += pair
            is_taken = True
        elif unit := _unit(figure):
            found.append(_single(figure, unit, where))
    return tuple(found)


def _unit(figure: re.Match[str]) -> Unit | None:
    return unit_of(figure["unit"] or "")


def _lead(figure: re.Match[str]) -> tuple[str, str, Role]:
    """Its phrase up to the figure, the part of that after "shall", and what its place in the sentence makes it."""
    text = figure.string
    sentence = re.split(r"(?<!max)(?<!min)[.;] ", text[max(figure.start() - _LOOK_BACK, 0) : figure.start()].lower())[
        -1
    ]
    rest = re.split(r"[.;] ", text[figure.end() : figure.end() + _LOOK_BACK].lower())[0]
    *subjects, demand = _SHALL.split(sentence)
    phrase = sentence.rpartition(", ")[2]
    if _CONDITION.search(demand if subjects else phrase):
        return phrase, _CONDITION.split(demand)[-1], "condition"
    if (not subjects and _SHALL.search(rest)) or _NOT_DEMANDED.search(re.split(r"[,(]", demand)[-1]):
        return phrase, demand, "context"
    if subjects and _NO_SUBJECT.search(sentence.removesuffix(demand)):  # "no winding shall be hotter than"
        demand = f" not{demand}"
    is_remark = not subjects and bool(
        _SHALL.search(text, max(figure.start() - _LOOK_BACK, 0), figure.end() + _LOOK_BACK)
    )
    return phrase, demand, "aside" if is_remark or _ASIDE.search(_WAY.sub("", demand)) else "limit"


def _single(figure: re.Match[str], unit: Unit, where: str) -> Stated:
    phrase, demand, role = _lead(figure)
    stated = Stated(number_of(figure), unit, figure[0], where, role)
    if phrase.endswith(("±", "± ", "within ")) and role in ("limit", "aside"):
        return replace(stated, role="tolerance", is_ceiling=True)
    if _RELATIVE.match(figure.string, figure.end()):
        return replace(stated, role="context")
    if way := _WAY.search(demand):
        # In "not exceed 60 W and stay above 24 V", the negation ends at "and".
        negations = _NEGATION.findall(re.split(r"\b(?:and|but)\b", demand)[-1])
        is_negated = len(negations) % 2 == 1 and not way[0].startswith(("max", "min", "at ", "up ", "down "))
        return replace(stated, is_ceiling=bool(way["ceiling"]) != is_negated, is_symbol=not way[0][0].isalpha())
    if way := _WAY_AFTER.match(figure.string, figure.end()):
        return replace(stated, role="limit" if role == "aside" else role, is_ceiling=bool(way["ceiling"]))
    if _MENTION.search(demand):
        return replace(stated, role="context")
    way = _EXTREME.search(phrase.rpartition(" and ")[2])
    return replace(stated, is_ceiling=bool(way["ceiling"]) if way else None)


def _pair(first: re.Match[str], second: re.Match[str], where: str) -> list[Stated]:
    """Two figures that are read together, such as a band's ends."""
    if not (other := _unit(second)):
        return []
    own = _unit(first)
    joint = first.string[first.end() if own else first.end("number") : second.start()].strip(" (+")
    unit, (phrase, demand, role) = own or other, _lead(first)
    one = Stated(number_of(first), unit, first.string[first.start() : second.end()], where, role)
    two = replace(one, number=number_of(second), unit=other)
    is_alike = unit.dimension == other.dimension
    if joint == "±" and (is_alike or other.text == "%"):
        centre, spread = one, two
    elif joint == "of" and is_alike and phrase.endswith(("within ", "±")):
        centre, spread = two, one
    elif is_alike and (joint == "to" or (joint == "and" and phrase.endswith(("between ", "between +")))):
        low, high = sorted((one, two), key=lambda it: it.value(True))
        is_change = joint == "to" and re.search(
            r"\b(?:warm|heat|cool|charge|rise|fall|drop|go|\w+rate|\w+crease)\b", demand
        )
        return _band(low, high, "context" if is_change or _NEGATION.search(demand) else role)
    elif own and is_alike and first.string[first.end() : second.start()].isspace():
        # Either may have been struck through, which a CSV file does not show. So the tighter has to hold.
        one = _single(first, unit, where)
        two = replace(one, number=two.number, unit=other, words=second[0])
        if one.is_ceiling is None:
            return [one, two]
        return [(min if one.is_ceiling else max)(one, two, key=lambda it: it.value(True))]
    elif own and is_alike and _RELATIVE.match(first.string, first.end()) and len(joint.split()) <= 3:
        return [replace(it, role="context") for it in (one, two)]
    else:
        return []
    size = spread.value(False) / centre.unit.scale if is_alike else abs(centre.number) * spread.value(False)
    low, high = (replace(centre, number=centre.number + it) for it in (-size, size))
    tolerance = replace(centre, number=size, role="tolerance" if role in ("limit", "aside") else role, is_ceiling=True)
    return [*_band(low, high, role), tolerance]


def _band(low: Stated, high: Stated, role: Role) -> list[Stated]:
    return [replace(it, role=role, is_ceiling=it is high, is_band=True) for it in (low, high)]
