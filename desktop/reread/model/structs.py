"""Defines the base of the values that are made for every record of a file, such as entries and events."""

from dataclasses import dataclass

import msgspec


class _AlsoDataclass(msgspec.StructMeta):
    def __init__(cls, *_arguments: object, **_options: object) -> None:
        dataclass(cls, init=False, repr=False, eq=False, match_args=False)  # type: ignore[arg-type]


class Struct(msgspec.Struct, metaclass=_AlsoDataclass):
    """A msgspec struct, which is made in little more than half the time of a dataclass.

    It has a dataclass's fields as well, so `dataclasses.replace` and orjson take it like any other value.
    """

    def __hash__(self) -> int:
        return hash(msgspec.structs.astuple(self))


class FrozenStruct(msgspec.Struct, metaclass=_AlsoDataclass, frozen=True):
    """A `Struct` whose fields cannot be set."""
