"""Keeps what was made of a source with the reading that it rests on, and gives it back while that still holds."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import casadi as ca
import msgspec

from luncosim_core.build import python_sources
from luncosim_core.folders import read_cache, write_cache
from luncosim_runtime.modelica.model import ModelSource
from luncosim_runtime.modelica.sources import Finder, Reading, Search, digest_of, stored_name

CACHE = "modelica"
_VARIANTS = 8  # of one source: against other libraries, or other data


class Kept(NamedTuple):
    content: bytes
    search: Search
    reading: Reading
    entries: tuple[str, str]  # their names among the CACHE kind


def key_of(product: str, source: ModelSource, own: Mapping[Path, str]) -> str:
    chosen_by = source.class_name, "" if source.class_name else stored_name(source.file)
    parts = _code_digest(), product, chosen_by, source.modification, list(own.values())
    return digest_of(msgspec.json.encode(parts))


def recall(product: str, source: ModelSource, finder: Finder) -> Iterator[Kept]:
    """Raises InputError if one of the source's own files cannot be read."""
    own = finder.own(source)
    key = key_of(product, source, own)
    for reading, entry in _readings(key, read_cache(CACHE, key) or b""):
        search = Search(source, finder, own, reading.headings)
        if search.repeats(reading) and (content := read_cache(CACHE, entry)):
            yield Kept(content, search, reading, (key, entry))


def keep(key: str, reading: Reading, content: bytes) -> None:
    others = [it for it, _ in _readings(key, read_cache(CACHE, key) or b"") if it != reading]
    write_cache(CACHE, _entry(key, reading), content)
    write_cache(CACHE, key, msgspec.json.encode([reading, *others][:_VARIANTS]))


def _entry(key: str, reading: Reading) -> str:
    return digest_of(msgspec.json.encode((key, reading)))


@lru_cache(maxsize=256)
def _readings(key: str, content: bytes) -> list[tuple[Reading, str]]:
    with suppress(msgspec.DecodeError, UnicodeDecodeError):
        return [(it, _entry(key, it)) for it in msgspec.json.decode(content, type=list[Reading])]
    return []


@cache
def _code_digest() -> str:
    """Changes with this package's code."""
    return digest_of(ca.__version__.encode() + python_sources(Path(__file__).parent))
