"""The tokens and cost of OpenCode's requests."""

from collections.abc import Sequence

from reread.model.entries import Json
from reread.model.json_values import as_cost, as_count, as_object, as_text
from reread.model.usage import Usage
from reread.sources.opencode.store import Row, Stored

# They have no free models, so a cost of zero means a subscription, or a price that OpenCode lacks.
_PAID_PROVIDERS = ("anthropic", "openai", "google", "azure", "amazon-bedrock", "github-copilot", "xai")
_COUNTS = ("input", "output", "cache_read", "cache_write")


def model_of(message: Stored) -> str | None:
    value = message.row.value
    return as_text(as_object(value.get("model")).get("id") if message.type else value.get("modelID")) or None


def usage_of(message: Stored) -> Usage | None:
    """`step-finish` parts only repeat this."""
    value = message.row.value
    tokens = as_object(value.get("tokens"))
    if not tokens:
        return None
    cache = as_object(tokens.get("cache"))
    usage = Usage(
        *map(as_count, (tokens.get("input"), tokens.get("output"), cache.get("read"), cache.get("write")))
    )
    # Some releases of OpenCode 1 count reasoning within the output, and the total tells which.
    reasoning = as_count(tokens.get("reasoning"))
    if reasoning and (message.type or tokens.get("total") == (usage.total_tokens or 0) + reasoning):
        usage.output_tokens = (usage.output_tokens or 0) + reasoning
    if not usage.total_tokens:
        return None
    provider = as_text((as_object(value.get("model")) if message.type else value).get("providerID"))
    cost = as_cost(value.get("cost"))
    usage.cost_usd = None if not cost and (not provider or provider.startswith(_PAID_PROVIDERS)) else cost
    return usage


def usage_outside_messages(session: Row, own: Sequence[Stored]) -> Usage | None:
    """OpenCode 2 counts some requests, such as for a title, only in the session's totals."""
    if session.value.get("table") != "session_v2":
        return None
    left = {name: as_count(session.value.get(f"tokens_{name}")) or 0 for name in (*_COUNTS, "reasoning")}
    cost = as_cost(session.value.get("cost")) or 0.0
    for message in own:
        tokens = as_object(message.row.value.get("tokens"))
        counts: dict[str, Json] = tokens | {
            f"cache_{name}": n for name, n in as_object(tokens.get("cache")).items()
        }
        left = {name: max(0, count - (as_count(counts.get(name)) or 0)) for name, count in left.items()}
        cost -= as_cost(message.row.value.get("cost")) or 0.0
    left["output"] += left["reasoning"]
    usage = Usage(*(left[name] for name in _COUNTS))
    usage.cost_usd = max(0.0, round(cost, 12))
    return usage if usage.total_tokens else None
