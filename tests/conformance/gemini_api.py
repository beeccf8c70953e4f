"""The scripted model's side of the Gemini API."""

import json

from tests.conformance.model import event_stream

_THOUGHT_TOKENS = 7


def is_generation(path):
    return "generatecontent" in path.lower()


def other_answer(_path):
    return {"totalTokens": 1}


def conversation_of(request):
    return request["contents"]


def answer(reply, path, _request):
    if reply.error:
        error = {"error": {"code": 400, "status": "INVALID_ARGUMENT", "message": reply.error}}
        return 400, "application/json", json.dumps(error)
    parts = [{"text": reply.thinking, "thought": True}] * bool(reply.thinking)
    parts += [{"text": reply.text}] * bool(reply.text)
    parts += [{"functionCall": {"id": c.id, "name": c.name, "args": c.arguments}} for c in reply.calls]
    tokens = reply.tokens
    sent = tokens["input_tokens"] + tokens["cache_read_tokens"]
    response = {
        "responseId": f"resp_{reply.number:04}",
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
        "usageMetadata": {
            "promptTokenCount": sent,
            "cachedContentTokenCount": tokens["cache_read_tokens"],
            "candidatesTokenCount": tokens["output_tokens"] - _THOUGHT_TOKENS,
            "thoughtsTokenCount": _THOUGHT_TOKENS,
            "totalTokenCount": sent + tokens["output_tokens"],
        },
    }
    return event_stream([response]) if "stream" in path else (200, "application/json", json.dumps(response))
