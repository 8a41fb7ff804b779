"""What a class declares, as plain data."""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct


class Declaration(Struct, frozen=True):
    role: Literal["parameter", "input", "other"]
    type: Literal["Real", "Integer", "Boolean"]
    is_array: bool
    has_default: bool
    is_pin: bool = False  # a connector with a flow


class Outline(Struct, frozen=True):
    class_name: str
    declarations: Mapping[str, Declaration]  # the public ones, inherited too
