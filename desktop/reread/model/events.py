"""Defines the events that a source's reader streams to the library."""

from msgspec import field

from reread.model.conversation import Metadata
from reread.model.entries import Entry, Json, RawRef
from reread.model.structs import Struct
from reread.model.tree import NodeRole
from reread.model.usage import UsageCall


class Select(Struct):
    """The events that follow belong to this conversation. A unit may return to one it has left."""

    native_id: str
    # Tells apart conversations that share an id within one unit.
    variant: str = ""


class Link(Struct):
    """Gives a record its place in the conversation's tree. The entries that follow belong to it."""

    id: str
    parent: str | None
    role: NodeRole


class Patch(Struct):
    """Replaces fields of an earlier entry, and adds `raw` to its raw records.

    With `raw` among the fields it restates the entry instead, as if it had been given so from the start.
    """

    key: str
    fields: dict[str, Json]
    raw: RawRef | None = None


class TitleHint(Struct):
    """Offers a title to whichever conversation in the same folder holds the record with this id."""

    record_id: str
    title: str


class FormerKey(Struct):
    """Keeps users' notes in place where a released reader gave an entry that now has another key, or is gone."""

    former: str
    # An earlier entry. None means the last one so far, or the first to come if there is none yet.
    key: str | None = None


class UnknownType(Struct):
    """Counts records, blocks or table rows of a type that the reader does not know."""

    name: str
    count: int = 1


class Checkpoint(Struct):
    """Reading can resume from here. The state is JSON, stored together with all that came before."""

    state: Json


class Restart(Struct):
    """Drops all that the unit gave before, in this reading and earlier ones."""

    # The ids of conversations that stay as they are, and will not be given again.
    unchanged: tuple[str, ...] = ()
    # The ids of conversations that will not be given since one of the unit's `Lenders` has them, with its number.
    borrowed: dict[str, int] = field(default_factory=dict)


# `Metadata` replaces the previous one whole. An entry whose key has been seen is dropped, as is a repeated link.
Event = (
    Entry
    | Metadata
    | UsageCall
    | Select
    | Link
    | Patch
    | TitleHint
    | FormerKey
    | UnknownType
    | Checkpoint
    | Restart
)
