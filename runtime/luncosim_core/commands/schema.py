"""The command table, as clients discover it."""

from typing import Any

from msgspec import Struct

from luncosim_core.commands.base import Command


class FieldSchema(Struct, frozen=True):
    name: str
    type_name: str


class CommandFields(Struct, frozen=True):
    name: str
    fields: list[FieldSchema]


class CommandSchema(Struct, frozen=True):
    description: str
    changes_run: bool
    input: dict[str, Any]  # a JSON Schema


class Schema(Struct, frozen=True):
    commands: list[CommandFields]  # those that change the run
    queries: list[str]
    schemas: dict[str, CommandSchema]  # for both


class DiscoverSchema(Command[Schema], frozen=True):
    """Every command and query, with its parameters."""
