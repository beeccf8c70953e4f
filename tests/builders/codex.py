"""Builds small Codex rollouts."""

import json

from reread.model.times import iso
from tests.builders.openclaw import START, lines

MODEL = "demo-model"


def uuid_at(at):
    return f"{at >> 16:08x}-{at & 0xFFFF:04x}-7000-8000-000000000000"


class Rollout:
    """One thread. Lines are a second apart, and each method returns the rollout."""

    def __init__(self, hour=0, *, has_turn_ids=True, start=START, **header):
        self.now = start + hour * 3_600_000
        self.id, self.has_turn_ids, self.records = header.get("id", uuid_at(self.now)), has_turn_ids, []
        self.total = {"input_tokens": 0, "cached_input_tokens": 0, "output_tokens": 0}
        self.add(
            "session_meta", **{"id": self.id, "cwd": "/home/demo/garden", "cli_version": "0.125.0"} | header
        )

    @property
    def data(self):
        return lines(self.records)

    def write(self, folder, rollout_id=None):
        folder.mkdir(parents=True, exist_ok=True)
        suffix = f"_{rollout_id}" if rollout_id else ""
        file = folder / f"rollout-2026-05-28T20-26-40-{self.id}{suffix}.jsonl"
        file.write_bytes(self.data)
        return file

    def add(self, kind, **payload):
        self.now += 1000
        self.records.append({"timestamp": iso(self.now), "type": kind, "payload": payload})
        return self

    def item(self, kind, **fields):
        return self.add("response_item", type=kind, **fields)

    def event(self, kind, **fields):
        return self.add("event_msg", type=kind, **fields)

    def completed(self, kind, /, **fields):
        return self.event("item_completed", item={"type": kind, **fields})

    def request(self, response_id, given, output):
        """The record that newer versions write for each request to the model."""
        usage = {"input_tokens": given, "cached_input_tokens": 0, "output_tokens": output}
        return self.add("token_usage_record", thread_id=self.id, response_id=response_id, usage=usage)

    def script(self, call_id, source):
        return self.item("custom_tool_call", name="exec", call_id=call_id, input=source)

    def script_output(self, call_id, text, ending="completed"):
        texts = (f"Script {ending}\nWall time 0.1 seconds\nOutput:\n", text)
        output = [{"type": "input_text", "text": each} for each in texts]
        return self.item("custom_tool_call_output", call_id=call_id, output=output)

    def message(self, role, *texts):
        kind = "output_text" if role == "assistant" else "input_text"
        return self.item("message", role=role, content=[{"type": kind, "text": text} for text in texts])

    def prompt(self, text, model=MODEL):
        turn = {"turn_id": uuid_at(self.now)} if self.has_turn_ids else {}
        self.event("task_started", **turn).add("turn_context", model=model, **turn)
        return self.message("user", text).event("user_message", message=text)

    def tokens(self, given=100, cached=60, output=5):
        last = {"input_tokens": given, "cached_input_tokens": cached, "output_tokens": output}
        self.total = {name: self.total[name] + count for name, count in last.items()}
        return self.event("token_count", info={"total_token_usage": self.total, "last_token_usage": last})

    def reply(self, text, **tokens):
        self.event("agent_message", message=text).message("assistant", text).tokens(**tokens)
        return self.event("task_complete", last_agent_message=text)

    def turn(self, prompt, reply):
        return self.prompt(prompt).reply(reply)

    def call(self, call_id, name="exec_command", **arguments):
        return self.item("function_call", name=name, call_id=call_id, arguments=json.dumps(arguments))

    def output(self, call_id, output):
        return self.item("function_call_output", call_id=call_id, output=output)

    def patch(self, call_id, path, diff, *, success=True):
        body = diff.partition("\n")[2]
        envelope = f"*** Begin Patch\n*** Update File: {path}\n@@\n{body}*** End Patch\n"
        self.item("custom_tool_call", name="apply_patch", call_id=call_id, input=envelope)
        changes = {str(path): {"type": "update", "unified_diff": diff, "move_path": None}}
        self.event("patch_apply_end", call_id=call_id, success=success, changes=changes)
        output = json.dumps({"output": f"Updated {path}", "metadata": {"exit_code": 0}})
        return self.item("custom_tool_call_output", call_id=call_id, output=output)

    def fork(self, hour, **header):
        """Copies every line under a new time, as Codex does."""
        fork = Rollout(hour, has_turn_ids=self.has_turn_ids, forked_from_id=self.id, **header)
        for record in self.records:
            fork.add(record["type"], **record["payload"])
        fork.total = self.total
        return fork


def write_turns(folder, turns):
    rollout = Rollout()
    for asked, answer in turns:
        rollout.prompt(asked).call("c1").output("c1", "ok").reply(answer)
    return rollout.write(folder)
