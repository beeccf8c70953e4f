"""Answers a question from saved memories and past turns, by keywords and, with a model, by meaning."""

import math
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from reread.conversations.snapshot import Snapshot
from reread.features.memory import decay, models
from reread.features.memory.candidates import CandidateTurn, CandidateTurns
from reread.features.memory.intent import BOOST, Intent, intent_of, without_cues, without_phrases
from reread.features.memory.keywords import Scorer, spellings_in, stems_in
from reread.features.search import Scope, Searcher
from reread.library.database import Database
from reread.model import times
from reread.model.conversation import Conversation
from reread.model.errors import RereadError
from reread.model.memory import Memory, MemoryType
from reread.model.outline import Mark
from reread.model.progress import Report, ignore
from reread.model.projects import is_in_project, project_name
from reread.workspace.memories import MemoryTable
from reread.workspace.settings import Settings

if TYPE_CHECKING:
    from reread.features.memory.embedder import Vectors
    from reread.features.memory.vectors import VectorStore

_CANDIDATES = 30
# Meaning's share of a hybrid score, the cosine that counts as full marks, and the least that is a match.
_MEANING, _FULL_COSINE, _LEAST_COSINE = 0.7, 0.8, 0.25
# A name or a hash means nothing to the model, so a match of the words that is this good stands on its own.
_SURE_WORDS, _SURE_WORDS_WEIGHT = 0.6, 0.92
# A memory was chosen to be kept, so it outranks a turn that matches as well.
_TURN_WEIGHT = 0.8
# For a question that is all cue, such as "what do we prefer?": what a memory of the wanted kind starts with.
_OF_THE_KIND = 0.4
_EXCERPT = 400


@dataclass(frozen=True, slots=True)
class Question:
    text: str
    limit: int = 10
    memory_type: str = "both"
    # Turns have neither of these, so either leaves them out.
    scope: str | None = None
    category: str | None = None
    project: str | None = None
    now: int = field(default_factory=times.now)
    boosts: bool = True
    # Also leaves out the memories that were made from hidden or received conversations.
    is_for_agent: bool = False


@dataclass(frozen=True, slots=True)
class Hit:
    id: str
    text: str
    memory_type: MemoryType
    score: float
    # Why it ranks where it does.
    reasons: tuple[str, ...]
    conversation: Conversation | None
    key: str | None
    # None for a turn.
    memory: Memory | None = None


@dataclass(frozen=True, slots=True)
class Recalled:
    intent: Intent
    hits: list[Hit]
    is_hybrid: bool
    warning: str | None = None


def ranked(hits: Sequence[Hit], intent: Intent, question: Question) -> list[Hit]:
    """Returns the best hits of the wanted type, after the intent's boosts."""
    boosted = []
    for hit in (hit for hit in hits if question.memory_type in ("both", hit.memory_type)):
        score, names = intent.boosted(hit.score, hit.memory.column if hit.memory else None, hit.memory_type)
        reasons = (*hit.reasons, *(f"{name} ×{BOOST}" for name in names))
        boosted.append(replace(hit, score=score, reasons=reasons) if question.boosts else hit)
    return sorted(boosted, key=lambda hit: -hit.score)[: question.limit]


def origin_of(memory: Memory, snapshot: Snapshot) -> Conversation | None:
    if memory.subject is not None:
        return snapshot.of_subject(memory.subject)
    named = snapshot.named(str(memory.metadata.get("source_session")))
    return next((conversation for conversation in named if not conversation.copy.received), None)


class Recall:
    def __init__(self, database: Database, table: MemoryTable, settings: Settings, data: Path) -> None:
        self._database, self._table, self._settings = database, table, settings
        self._searcher = Searcher(database)
        self.models = models.Models(settings, data)
        self._vector_store: VectorStore | None = None
        self._model_error: str | None = None

    def multipliers(self) -> dict[str, float]:
        return decay.DEFAULT_MULTIPLIERS | dict(self._settings.get(decay.DECAY_SETTING) or {})

    def decays(self, now: int) -> list[tuple[Memory, decay.Decay]]:
        multipliers = self.multipliers()
        return [(memory, decay.decay_of(memory, now, multipliers)) for memory in self._table.all()]

    def embed(self, snapshot: Snapshot, report: Report = ignore, seconds: float = math.inf) -> int:
        """Embeds conversations, newest first, for about `seconds`. Returns how many are still waiting."""
        if (vector_store := self._current_vector_store()) is None:
            return 0
        copies = [each.copy for each in snapshot.own() if each.copy.complete]
        deadline = time.monotonic() + seconds
        vector_store.catch_up(copies, report, lambda: time.monotonic() < deadline)
        return len(vector_store.backlog(copies))

    def ask(self, snapshot: Snapshot, question: Question) -> Recalled:
        intent, vector_store = intent_of(question.text), self._current_vector_store()
        if intent.label == "empty":
            return Recalled(intent, [], bool(vector_store))
        memories = [pair for pair in self.decays(question.now) if _is_wanted(pair[0], snapshot, question)]
        stems = [stems_in(_all_text(memory)) for memory, _ in memories]
        spellings = spellings_in(without_phrases(question.text))
        counts, total = self._searcher.counts({form for forms in spellings.values() for form in forms})
        scorer = Scorer(
            {
                stem: sum(map(counts.__getitem__, forms)) + sum(stem in each for each in stems)
                for stem, forms in spellings.items()
            },
            total + len(stems),
        )
        asked = vector_store.embedder.embed([question.text]) if vector_store else None
        cosines: Sequence[float | None] = [None] * len(memories)
        if vector_store and asked is not None and memories:
            cosines = vector_store.cosines(
                asked, vector_store.of_texts([memory.text for memory, _ in memories])
            ).tolist()
        is_all_cue = not spellings_in(without_cues(question.text))
        hits = []
        for (memory, memory_decay), own, cosine in zip(memories, stems, cosines, strict=True):
            score, reasons = _relevance(scorer, [own], cosine)
            if (
                is_all_cue
                and memory.type == intent.memory_type
                and memory.column in intent.categories
                and score < _OF_THE_KIND
            ):
                score, reasons = _OF_THE_KIND, ["of the kind asked for"]
            if score:
                reasons.append(f"fading ×{memory_decay.search_multiplier:.2f}")
                weighted = score * memory_decay.search_multiplier
                hits.append(
                    Hit(
                        memory.id,
                        memory.text,
                        memory.type,
                        weighted,
                        tuple(reasons),
                        origin_of(memory, snapshot),
                        memory.key,
                        memory,
                    )
                )
        known = [[form for form in forms if counts[form] or " " in form] for forms in spellings.values()]
        with self._database.reading():
            hits += self._turn_hits(snapshot, question, [*filter(None, known)], scorer, asked)
        return Recalled(intent, ranked(hits, intent, question), bool(vector_store), self._model_error)

    def _turn_hits(
        self,
        snapshot: Snapshot,
        question: Question,
        words: list[list[str]],
        scorer: Scorer,
        asked: "Vectors | None",
    ) -> Iterator[Hit]:
        if question.memory_type == "knowledge" or question.scope or question.category:
            return
        wanted = {
            each.copy.number: each for each in snapshot.own() if _may_be_recalled(each, snapshot, question)
        }
        others = snapshot.by_copy.keys() - wanted.keys()
        turns, count = CandidateTurns(self._database, wanted), max(_CANDIDATES, 3 * question.limit)
        for match in self._searcher.dialogue(words, Scope(wanted, others), count):
            turns.add(match.copy, match.position, match.entry)
        similarities = (
            self._vector_store.of_dialogue(asked, wanted)
            if self._vector_store and asked is not None
            else None
        )
        for copy, position, cosine in similarities.best(count) if similarities else ():
            turns.add(copy, position, cosine=cosine)
        scored = []
        for (copy, _), turn in turns.by_start.items():
            texts = [stems_in(entry.text) for entry in turn.messages.values()]
            scored.append(
                (
                    *_relevance(
                        scorer, texts, similarities.within(copy, turn.span) if similarities else None
                    ),
                    turn,
                )
            )
        for score, reasons, turn in sorted(scored, key=lambda row: -row[0])[: question.limit]:
            if score:
                yield _turn_hit(turn, score, reasons, lambda text: scorer.score([stems_in(text)])[0])

    def state(self) -> str:
        """Describes in a sentence whether recall uses a model."""
        if vector_store := self._current_vector_store():
            return f"Recall is hybrid, with the model in {vector_store.name}"
        return self._model_error or "Recall uses keywords alone."

    def _current_vector_store(self) -> "VectorStore | None":
        self._model_error = None
        if (folder := self.models.folder) is None:
            self._vector_store = None
        elif self._vector_store is None or self._vector_store.name != folder:
            try:
                embedder = models.load(folder)
            except RereadError as error:
                self._model_error = f"Recall uses keywords alone, since its model cannot be loaded. {error}"
                return None
            from reread.features.memory.vectors import VectorStore

            self._vector_store = VectorStore(self._database, embedder, folder)
        return self._vector_store


def _relevance(scorer: Scorer, texts: list[Counter[str]], cosine: float | None) -> tuple[float, list[str]]:
    """Combines the keyword score with the cosine, if there is one. Returns the score and its reasons."""
    words, matched = scorer.score(texts)
    named = ", ".join(stem.replace(" ", "") for stem in matched)
    reasons = [f"words {words:.2f} ({named})"] if matched else []
    if cosine is None:
        return words, reasons
    if not matched and cosine < _LEAST_COSINE:
        return 0, []
    meaning = min(max(cosine, 0) / _FULL_COSINE, 1)
    fused = _MEANING * meaning + (1 - _MEANING) * words
    floor = _SURE_WORDS_WEIGHT * words if words >= _SURE_WORDS else 0
    return max(fused, floor), [f"meaning {meaning:.2f}", *reasons]


def _turn_hit(
    turn: CandidateTurn, score: float, reasons: list[str], match_quality: Callable[[str], float]
) -> Hit:
    """Makes a hit whose text is the turn's prompt and the best paragraph of its reply."""
    opening = turn.opening
    position = max(
        turn.messages, key=lambda at: turn.cosines.get(at, 0) + match_quality(turn.messages[at].text)
    )
    best = turn.messages[position]
    if position == turn.span.start:
        reply = turn.pages.outline.marks.rfind(Mark.REPLY, turn.span.start + 1, turn.span.stop)
        answer = turn.pages.entry(reply).text if reply >= 0 else ""
    else:
        answer = best.text
    paragraph = max(answer.split("\n\n")[:_CANDIDATES], key=match_quality)
    text = " → ".join(filter(None, (" ".join(each[:_EXCERPT].split()) for each in (opening.text, paragraph))))
    name = f"{turn.conversation.id}#{opening.key}"
    return Hit(
        name,
        text,
        "experience",
        score * _TURN_WEIGHT,
        (*reasons, f"a turn ×{_TURN_WEIGHT}"),
        turn.conversation,
        best.key,
    )


def _all_text(memory: Memory) -> str:
    return "\n".join(dict.fromkeys((memory.text, memory.abstract, memory.content)))


def _may_be_recalled(conversation: Conversation, snapshot: Snapshot, question: Question) -> bool:
    metadata = conversation.copy.metadata
    is_wanted = question.project is None or is_in_project(conversation, question.project)
    return is_wanted and not (
        conversation.copy.received or metadata.warmup or snapshot.is_hidden(conversation)
    )


def _is_wanted(memory: Memory, snapshot: Snapshot, question: Question) -> bool:
    if not memory.is_active(question.now) or memory.is_expired(question.now):
        return False
    if question.scope not in (None, memory.scope) or (
        question.category and not memory.is_in(question.category)
    ):
        return False
    if not (question.is_for_agent or question.project):
        return True
    if origin := origin_of(memory, snapshot):
        return _may_be_recalled(origin, snapshot, question)
    return question.project is None or memory.scope == f"project:{project_name(question.project)}"
