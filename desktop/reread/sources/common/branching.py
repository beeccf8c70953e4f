"""Orders the messages of a conversation that is known whole, for the rule `branches_by_leaf`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from reread.model.entries import Entry, Message, Thinking, ToolCall
from reread.model.events import Link, UnknownType
from reread.model.tree import NodeRole, cycles_in
from reread.sources.common.records import EntryEvent

# The record that first messages hang from, so that an edited first prompt has rivals like any other.
START = "\0start"
_TIP = "\0tip"
_CONTENT = (Message, Thinking, ToolCall)


@dataclass(slots=True)
class Step:
    """Holds one record's entries. If its parent is none of the steps, it follows the step listed before it."""

    id: str
    parent: str | None
    events: Sequence[EntryEvent]
    at: int | None = None
    # Its place among its siblings, oldest first, where the order of the steps does not say.
    rank: int = 0
    entries: Sequence[Entry] = field(init=False)

    def __post_init__(self) -> None:
        self.entries = [event for event in self.events if isinstance(event, Entry)]

    def link(self, parent: str) -> Link:
        is_prompt = any(type(entry) is Message and entry.role == "user" for entry in self.entries)
        return Link(self.id, parent, NodeRole.PROMPT if is_prompt else NodeRole.ANSWER)


def in_display_order(steps: Sequence[Step], tip: str | None) -> Iterator[Link | Entry | UnknownType]:
    """Puts each branch left behind before the live one, which ends at `tip` or else at the newest leaf.

    Only the opening is in order of age whatever is live, since copies are matched by their first key.
    """
    by_id = {step.id: step for step in steps}
    parents = _parents(by_id)
    children: dict[str, list[Step]] = defaultdict(list)
    for step in sorted(by_id.values(), key=lambda step: step.rank):
        children[parents[step.id]].append(step)
    if tip is None or not (tip in by_id or tip == START):
        leaves = [step for step in reversed(by_id.values()) if step.id not in children]
        tip = max(leaves, key=lambda step: step.at or 0).id if leaves else START
    live, at = set(), tip
    while at != START:
        live.add(at)
        at = parents[at]

    yield Link(START, None, NodeRole.OTHER)
    # Each step waits with its nearest ancestor that has entries: the others are left out of the tree.
    waiting = [(Step(START, None, ()), START)]
    has_content, last_shown, shown_tip = False, START, START
    while waiting:
        step, anchor = waiting.pop()
        yield from (event for event in step.events if type(event) is UnknownType)
        if step.entries:
            yield step.link(anchor)
            yield from step.entries
            anchor = last_shown = step.id
            has_content = has_content or any(isinstance(entry, _CONTENT) for entry in step.entries)
        if step.id == tip:
            shown_tip = anchor
        rivals, pinned = children[step.id], 0 if has_content else 1
        ordered = rivals[:pinned] + sorted(rivals[pinned:], key=lambda child: child.id in live)
        waiting += ((child, anchor) for child in reversed(ordered))
    if shown_tip != last_shown:
        yield Link(_TIP, shown_tip, NodeRole.LEAF)


def _parents(steps: dict[str, Step]) -> dict[str, str]:
    """Gives every step a way back to START. The earliest member of a cycle counts as having lost its parent."""
    before = {name: previous for previous, name in pairwise([START, *steps])}
    named = {name: START if step.parent is None else step.parent for name, step in steps.items()}
    parents = {
        name: parent if parent in steps or parent == START else before[name] for name, parent in named.items()
    }
    places = {name: place for place, name in enumerate(steps)}
    rooted = {START}
    for cycle in cycles_in(steps, parents.__getitem__, rooted):
        earliest = min(cycle, key=places.__getitem__)
        parents[earliest] = before[earliest] if before[earliest] in rooted else START
    return parents
