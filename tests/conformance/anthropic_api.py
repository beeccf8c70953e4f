"""The scripted model's side of Anthropic's Messages API."""

import json

from tests.conformance.model import event_stream


def is_generation(path):
    return path.partition("?")[0].endswith("/messages")


def other_answer(_path):
    return {"input_tokens": 1}


def conversation_of(request):
    return request["messages"]


def answer(reply, _path, request):
    if reply.error:
        error = {"type": "error", "error": {"type": "invalid_request_error", "message": reply.error}}
        return 400, "application/json", json.dumps(error)
    blocks = [{"type": "thinking", "thinking": reply.thinking, "signature": "c2ln"}] * bool(reply.thinking)
    blocks += [{"type": "text", "text": reply.text}] * bool(reply.text)
    blocks += [{"type": "tool_use", "id": c.id, "name": c.name, "input": c.arguments} for c in reply.calls]
    tokens = reply.tokens
    usage = {
        "input_tokens": tokens["input_tokens"],
        "output_tokens": tokens["output_tokens"],
        "cache_read_input_tokens": tokens["cache_read_tokens"],
        "cache_creation_input_tokens": 0,
    }
    ending = {"stop_reason": "tool_use" if reply.calls else "end_turn", "stop_sequence": None}
    message = {
        "id": f"msg_{reply.number:04}",
        "type": "message",
        "role": "assistant",
        "model": request["model"],
    }
    if not request.get("stream"):
        return 200, "application/json", json.dumps(message | ending | {"content": blocks, "usage": usage})
    opening = message | {"content": [], "stop_reason": None, "usage": usage | {"output_tokens": 1}}
    events = [{"type": "message_start", "message": opening}]
    for index, block in enumerate(blocks):
        empty, deltas = _streamed(block)
        events.append({"type": "content_block_start", "index": index, "content_block": block | empty})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        events.append({"type": "content_block_stop", "index": index})
    events += [{"type": "message_delta", "delta": ending, "usage": usage}, {"type": "message_stop"}]
    return event_stream(events)


def _streamed(block):
    """The block's fields as they start, and the deltas that fill them."""
    if block["type"] == "tool_use":
        return {"input": {}}, [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
    names = [name for name in block if name != "type"]
    return dict.fromkeys(names, ""), [{"type": f"{name}_delta", name: block[name]} for name in names]
