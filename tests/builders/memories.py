"""Writes memory-lancedb-pro exports."""

import json

from reread.model import times


def memory(name, text, category="preference", scope="global", days=1, **metadata):
    at = times.now() // 86_400_000 * 86_400_000 - days * 86_400_000
    return {
        "id": name,
        "text": text,
        "category": category,
        "scope": scope,
        "importance": 0.7,
        "timestamp": at,
        "metadata": json.dumps(metadata),
    }


def write_export(file, *memories):
    file.write_text(json.dumps({"version": "1.0", "count": len(memories), "memories": memories}, indent=2))
    return file
