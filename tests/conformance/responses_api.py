"""The scripted model's side of OpenAI's Responses API."""

import json

from tests.conformance.model import event_stream


def is_generation(path):
    return path.partition("?")[0].endswith("/responses")


def other_answer(_path):
    return {}


def conversation_of(request):
    return request["input"]


def offers_tools(request):
    """Newer models are given their tools as an item of the input, even when asked for a title as JSON."""
    if request.get("text", {}).get("format"):
        return False
    return request.get("tools") or any(item.get("type") == "additional_tools" for item in request["input"])


def answer(reply, _path, _request):
    if reply.error:
        error = {"error": {"type": "invalid_request_error", "message": reply.error}}
        return 400, "application/json", json.dumps(error)
    thought = {"type": "reasoning", "summary": [{"type": "summary_text", "text": reply.thinking}]}
    said = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": reply.text}]}
    items = [thought] * bool(reply.thinking) + [said] * bool(reply.text) + [_item(c) for c in reply.calls]
    tokens = reply.tokens
    sent = tokens["input_tokens"] + tokens["cache_read_tokens"]
    usage = {
        "input_tokens": sent,
        "input_tokens_details": {"cached_tokens": tokens["cache_read_tokens"]},
        "output_tokens": tokens["output_tokens"],
        "output_tokens_details": {"reasoning_tokens": 7},
        "total_tokens": sent + tokens["output_tokens"],
    }
    response = {"id": f"resp_{reply.number:04}"}
    events = [{"type": "response.created", "response": response}]
    for index, item in enumerate(items):
        named = item | {"id": f"item_{reply.number:04}_{index}"}
        events.append({"type": "response.output_item.done", "output_index": index, "item": named})
    return event_stream([*events, {"type": "response.completed", "response": response | {"usage": usage}}])


def _item(call):
    """A name may start with a namespace and a dot. Arguments that are a string go to a free-form tool."""
    namespace, _, name = call.name.rpartition(".")
    item = {"call_id": call.id, "name": name} | ({"namespace": namespace} if namespace else {})
    if isinstance(call.arguments, str):
        return item | {"type": "custom_tool_call", "input": call.arguments}
    return item | {"type": "function_call", "arguments": json.dumps(call.arguments)}
