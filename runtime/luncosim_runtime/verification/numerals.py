"""Numbers that a text spells out."""

import re

_SMALL = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_VALUES = {word: value for value, word in enumerate(f"{_SMALL} seventeen eighteen nineteen".split(), 1)}
_VALUES |= {word: 10 * value for value, word in enumerate(_TENS.split(), 2)}
_WORD = rf"(?:{'|'.join(_VALUES)}|hundred|thousand|million|point|half|zero)\b"
_SPELT = re.compile(rf"\b{_WORD}(?:[ -](?:and )?(?:a )?{_WORD}){{0,8}}", re.IGNORECASE)
_WHOLE = re.compile(rf"(?:(\w+) hundred\b ?(?:and )?)?(?:({_TENS.replace(' ', '|')})\b ?)?(\w+)?")


def with_digits(text: str) -> str:
    """Whole numbers below 1,000. Any other is left as it is."""
    return _SPELT.sub(_digits, text)


def _digits(spelt: re.Match[str]) -> str:
    found = _WHOLE.fullmatch(spelt[0].lower().replace("-", " "))
    if not found or not all(it in _VALUES for it in found.groups() if it):
        return spelt[0]
    hundreds, tens, ones = (_VALUES.get(it, 0) for it in found.groups())
    return str(100 * hundreds + tens + ones)
