"""The `memory` command and its subcommands."""

from pathlib import Path

import click

from reread.cli.common import DateOrTime, confirm, json_option, opened_history, refresh_option
from reread.cli.output import print_json, print_table, progress_line, say, warn
from reread.features.memory import CONSENT, DECAY_SETTING, MODEL, Decay, Question, origin_of, usual_store
from reread.model import times
from reread.model.conversation import Conversation
from reread.model.entries import Json
from reread.model.errors import RereadError
from reread.model.memory import CATEGORIES, Memory
from reread.model.text import counted

_EMBEDDING_SECONDS = 2
_now_option = click.option("--now", type=DateOrTime(times.start_of_day), help="Reckon as at this time.")


@click.group()
def memory() -> None:
    """Import, list and recall knowledge and experience."""


@memory.command("import")
@click.argument("path", required=False, type=click.Path(path_type=Path))
@json_option
def import_memories(path: Path | None, as_json: bool) -> None:
    """Import a memory-lancedb-pro export, backup or folder; by default the one in its usual place."""
    if (path := path or usual_store()) is None:
        raise RereadError("There is no memory-lancedb-pro folder in its usual place; give a PATH.")
    with opened_history(no_refresh=True) as history:
        result = history.memory_editor.import_from(path)
    for problem in result.problems:
        warn(f"Warning: {problem}")
    if as_json:
        print_json(
            {
                "added": result.added,
                "updated": result.updated,
                "known": result.known,
                "problems": result.problems,
            }
        )
    else:
        say(result.summary)


@memory.command("list")
@json_option
@_now_option
def list_memories(as_json: bool, now: int | None) -> None:
    """List memories, newest first, with how each is fading."""
    now = now or times.now()
    with opened_history(no_refresh=True) as history:
        snapshot, rows = history.sync.consistently(history.conversations.all), history.recall.decays(now)
    if as_json:
        print_json([_json(each, fading, origin_of(each, snapshot), now) for each, fading in rows])
    elif rows:
        cells = (
            (
                each.id[:8],
                each.type,
                each.category,
                f"{fading.composite:.2f}{' stale' * fading.is_stale}",
                each.text,
            )
            for each, fading in rows
        )
        print_table(("ID", "TYPE", "CATEGORY", "STRENGTH", "TEXT"), cells)
    else:
        warn("No memories yet. Use Remember this in the window, or `reread memory import`.")


@memory.command()
@click.argument("words", nargs=-1, required=True, metavar="QUERY")
@click.option("--type", "memory_type", type=click.Choice(["knowledge", "experience", "both"]), default="both")
@click.option("--limit", type=click.IntRange(1, 1000), default=10, show_default=True, metavar="N")
@click.option("--scope", help="Only memories in this scope, such as global.")
@click.option("--category", help="Only memories of this category.")
@json_option
@_now_option
@refresh_option
def recall(
    words: tuple[str, ...],
    memory_type: str,
    limit: int,
    scope: str | None,
    category: str | None,
    as_json: bool,
    now: int | None,
    no_refresh: bool,
) -> None:
    """Answer a question from memories and past conversations."""
    text = " ".join(words).encode(errors="replace").decode()
    question = Question(text, limit, memory_type, scope, category, now=now or times.now())
    with opened_history(no_refresh=no_refresh, with_search=True) as history:
        snapshot = history.sync.consistently(history.conversations.all)
        if waiting := history.recall.embed(snapshot, seconds=0 if no_refresh else _EMBEDDING_SECONDS):
            warn(
                f"Warning: {counted(waiting, 'conversation')} still go by keywords; `reread index` embeds them."
            )
        answer = history.recall.ask(snapshot, question)
    intent = answer.intent
    if answer.warning:
        warn(f"Warning: {answer.warning}")
    if as_json:
        hits = [
            {
                "id": hit.id,
                "text": hit.text,
                "memory_type": hit.memory_type,
                "score": round(hit.score, 6),
                "conversation": hit.conversation.id if hit.conversation else None,
                "key": hit.key,
                "memory_category": hit.memory.category if hit.memory else None,
                "reasons": hit.reasons,
            }
            for hit in answer.hits
        ]
        asked = {
            "label": intent.label,
            "memory_type": intent.memory_type,
            "categories": intent.categories,
            "depth": intent.depth,
            "confidence": intent.confidence,
        }
        print_json({"intent": asked, "hits": hits, "hybrid": answer.is_hybrid})
    elif answer.hits:
        warn(f"Intent: {intent.label}")
        rows = (
            (f"{hit.score:.2f}", hit.memory_type, hit.memory.category if hit.memory else "turn", hit.text)
            for hit in answer.hits
        )
        print_table(("SCORE", "TYPE", "KIND", "TEXT"), rows)
    else:
        known = f" The categories are {', '.join(CATEGORIES)}."
        warn("Nothing was found." + known * (category not in (None, *CATEGORIES)))


@memory.command()
@click.option("--download", is_flag=True, help=f"Fetch {MODEL} from Hugging Face, after asking.")
@click.option("--folder", type=click.Path(path_type=Path), help="Use the model in this folder.")
@click.option("--off", is_flag=True, help="Go back to keywords alone.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
def model(download: bool, folder: Path | None, off: bool, yes: bool) -> None:
    """Show or set the model with which recall goes by meaning too."""
    with opened_history(no_refresh=not (download or folder)) as history:
        chosen = history.recall.models
        if download:
            chosen.require_extra()
            confirm(CONSENT, "--yes", is_given=yes)
            chosen.download()
        elif folder or off:
            chosen.use(None if off else folder)
        say(history.recall.state())
        if download or folder:
            with progress_line() as report:
                history.recall.embed(history.conversations.all(), report)


@memory.command("decay")
@click.option("--knowledge", type=click.FloatRange(0.01, 100), help="Multiplies the half-life of knowledge.")
@click.option(
    "--experience", type=click.FloatRange(0.01, 100), help="Multiplies the half-life of experience."
)
def set_decay(**given: float | None) -> None:
    """Show or set how long each type lasts. Both at 1 turns the split off."""
    with opened_history(no_refresh=True) as history:
        multipliers = history.recall.multipliers() | {
            name: value for name, value in given.items() if value and value > 0
        }
        history.settings.put(DECAY_SETTING, multipliers)
    say(", ".join(f"{name} ×{value:g}" for name, value in multipliers.items()))


def _json(each: Memory, fading: Decay, origin: Conversation | None, now: int) -> dict[str, Json]:
    return {
        "id": each.id,
        "text": each.text,
        "memory_category": each.category,
        "memory_type": each.type,
        "recency": fading.recency,
        "composite": fading.composite,
        "stale": fading.is_stale,
        "frequency": fading.frequency,
        "intrinsic": fading.intrinsic,
        "search_multiplier": fading.search_multiplier,
        "tier": each.tier,
        "next_tier": fading.next_tier,
        "category": each.column,
        "scope": each.scope or "global",
        "importance": each.importance,
        "confidence": each.confidence,
        "access_count": each.access_count,
        "state": each.state,
        "memory_layer": each.layer,
        "active": each.is_active(now),
        "expired": each.is_expired(now),
        "created_at": times.iso(each.timestamp),
        "conversation": origin.id if origin else None,
        "key": each.key,
        "metadata": each.metadata,
    }
