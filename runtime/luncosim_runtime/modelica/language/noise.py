"""The standard library's random numbers: Vigna's xorshift generators, worked bit by bit so that floats hold them."""

from collections.abc import Callable, Sequence
from operator import eq, ge, ne

from luncosim_runtime.modelica.language.builtins import Site
from luncosim_runtime.modelica.language.scalars import Scalar, choose, compare, floor, multiply, total
from luncosim_runtime.modelica.language.tensors import Item, Tensor
from luncosim_runtime.modelica.language.variables import settled

Bits = list[Scalar]  # the lowest first
_LIMB = 16


def _bits(number: Scalar, count: int) -> Bits:
    """In two's complement."""
    halves = [floor(number / 2**at) for at in range(count + 1)]
    return [halves[at] - 2 * halves[at + 1] for at in range(count)]


def _number(bits: Bits) -> Scalar:
    return total(multiply(bit, 2.0**at) for at, bit in enumerate(bits))


def _words(state: Sequence[Scalar]) -> list[Bits]:
    return [_bits(low, 32) + _bits(high, 32) for low, high in zip(state[::2], state[1::2], strict=False)]


def _state(*words: Bits) -> list[Scalar]:
    return [_number(word[at : at + 31]) - 2**31 * word[at + 31] for word in words for at in (0, 32)]


def _xor(one: Bits, other: Bits) -> Bits:
    return [compare(ne, *pair) for pair in zip(one, other, strict=True)]


def _mixed(word: Bits, *shifts: int) -> Bits:
    """`word ^= word << shift` for each. A negative shift is to the right."""
    for shift in shifts:
        word = _xor(word, _shifted(word, shift))
    return word


def _shifted(word: Bits, shift: int) -> Bits:
    return [0] * shift + word[:-shift] if shift > 0 else word[-shift:] + [0] * -shift


def _limbs(word: Bits) -> list[Scalar]:
    return [_number(word[at : at + _LIMB]) for at in range(0, 64, _LIMB)]


def _carried(limbs: Sequence[Scalar]) -> Bits:
    carry, word = 0, []
    for limb in limbs:
        word += _bits(limb + carry, _LIMB)
        carry = floor((limb + carry) / 2**_LIMB)
    return word


def _times(word: Bits, factor: int) -> Bits:
    ours, theirs = _limbs(word), [factor >> at & 2**_LIMB - 1 for at in range(0, 64, _LIMB)]
    return _carried([total(ours[at] * theirs[place - at] for at in range(place + 1)) for place in range(4)])


def _uniform(word: Bits) -> Scalar:
    return (_state(word)[1] * 2**32 + _number(word[:32])) * 2.0**-64 + 0.5


def _star64(state: Sequence[Scalar]) -> Sequence[Item]:
    word = _times(_mixed(_words(state)[0], -12, 25, -27), 2685821657736338717)
    return _uniform(word), _state(word)


def _plus128(state: Sequence[Scalar]) -> Sequence[Item]:
    first, second = _words(state)
    mixed = _xor(_mixed(first, 23, -17), _mixed(second, -26))
    word = _carried([a + b for a, b in zip(_limbs(mixed), _limbs(second), strict=True)])
    return _uniform(word), [*state[2:], *_state(word)]


def _star1024(state: Sequence[Scalar]) -> Sequence[Item]:
    """The last Integer says which of the 16 words is current."""
    place = _number(_bits(state[32], 4))
    following = choose(compare(ge, place, 15), 0, place + 1)

    def word_at(chosen: Scalar) -> Bits:
        return _words(
            [total(multiply(compare(eq, chosen, at), state[2 * at + half]) for at in range(16)) for half in (0, 1)]
        )[0]

    word = _xor(_mixed(word_at(place), -30), _mixed(word_at(following), 31, -11))
    halves = _state(word)
    kept = [choose(compare(eq, following, at // 2), halves[at % 2], old) for at, old in enumerate(state[:32])]
    return _uniform(_times(word, 1181783497276652981)), [*kept, following]


def hashed(text: str) -> int:
    """Partow's hash, as a signed Integer. It seeds a generator from a component's name."""
    value = 0xAAAAAAAA
    for at, byte in enumerate(text.encode()):
        value ^= ~((value << 11) + (byte ^ value >> 5)) if at % 2 else value << 7 ^ byte * (value >> 3)
        value &= 2**32 - 1
    return value - 2**32 * (value >> 31)


def _generator(step: Callable[[Sequence[Scalar]], Sequence[Item]]) -> Callable[[Site, Tensor], Sequence[Item]]:
    return lambda site, state: step((settled(state, site.scope.context) or state).items)


GENERATORS = {
    "ModelicaRandom_xorshift64star": _generator(_star64),
    "ModelicaRandom_xorshift128plus": _generator(_plus128),
    "ModelicaRandom_xorshift1024star": _generator(_star1024),
}
