"""What a session's own lines say of where it came from."""

import re
from dataclasses import dataclass, field

from reread.model.conversation import ParentLink
from reread.model.entries import Json
from reread.model.json_values import as_object, as_text

_MARKER = re.compile(r"/(resume|continue)(?:\s+(\S+)|\s*$)", re.IGNORECASE)
_FIELDS = frozenset(("forkedFrom", "forkSessionId", "continuedFromSessionId", "requestSessionId"))


@dataclass(slots=True)
class Origins:
    has_first_parent: bool = False
    first_parent: str | None = None
    # The fields of a Tie, by what states it.
    stated: dict[str, list[Json]] = field(default_factory=dict)

    def see_message(self, line: dict[str, Json]) -> None:
        if not self.has_first_parent and line["type"] == "user":
            self.has_first_parent, self.first_parent = True, as_text(line.get("parentUuid")) or None
        if _FIELDS.isdisjoint(line):
            return
        stamp = as_object(line.get("forkedFrom"))
        # The last stamp is that of the latest fork, since a copy keeps its original's.
        if session := as_text(stamp.get("sessionId")):
            self.stated["forkedFrom"] = ["fork", session, "Its copied lines are stamped with forkedFrom."]
        elif (session := as_text(line.get("requestSessionId"))) and session != line.get("sessionId"):
            self.stated["request"] = [
                "fork",
                session,
                "Its copied replies name the session that asked for them.",
            ]
        for name, relation in (("forkSessionId", "fork"), ("continuedFromSessionId", "continuation")):
            if session := as_text(line.get(name)):
                self.stated.setdefault(name, [relation, session, f"A line names its parent in {name}."])

    def see_prompt(self, text: str) -> None:
        if (marker := _MARKER.match(text)) and not self.stated.get("marker", [None, None])[1]:
            self.stated["marker"] = ["continuation", marker[2], f"It has a /{marker[1].lower()} command."]

    def parent_links(self) -> tuple[ParentLink, ...]:
        return tuple(ParentLink(*fields) for fields in self.stated.values())
