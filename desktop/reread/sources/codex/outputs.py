"""Reads how a call ended, from the output given to the model or from the event that reports it."""

import re
import shlex
from dataclasses import dataclass

from reread.model.entries import Image, Json, Status
from reread.model.json_values import as_cost, as_count, as_list, as_object, as_text, dig, json_in, pretty
from reread.sources.codex.line import content_of
from reread.sources.common.records import Images, by_word

_PREAMBLE = re.compile(
    r"(?:(?:Chunk ID|Wall time|Exit code|Original token count|Total output lines|Process "
    r"|Script (?:completed|failed|running|terminated))[^\n]*\n)+(?:Output:\n*|(?=aborted by user))"
)
_EXIT_CODE = re.compile(r"^(?:Exit code:|Process exited with code) (-?\d{1,9})", re.MULTILINE)
_WALL_TIME = re.compile(r"Wall time:? (\d{1,9}\.?\d*) seconds")
_SESSION = re.compile(r"Process running(?: with session ID (\d+))?")
_DENIED = re.compile(
    r"(?:exec command |patch )?rejected by user|patch rejected|user (?:rejected|cancelled) MCP tool call"
    r"|(?:Command|Tool call) blocked by PreToolUse hook|This action was rejected"
    r"|\w+ failed[^\n]*Rejected\(\\?\"(?:rejected by user|This action was rejected)"
)
_FAILED = re.compile(
    r"(?:apply_patch verification|exec_command|unified exec|collab \w+|resources/[\w/]+) failed"
    r"|failed (?:to (?:parse|spawn|load)|in sandbox)|aborted(?: by user|\Z)|execution error|tool call error"
    r"|unsupported (?:custom tool )?call|unable to (?:locate|read|process) image|image path `|invalid agent id"
    r"|approval policy is |agent with id \S+ (?:not found|is closed)|live agent path `|Agent depth limit"
    r"|\w+ (?:is unavailable in|is not allowed|is not supported|handler received)"
)
# The tool that each type of event or completed item reports on, unless it names one.
TOOLS = by_word(
    {
        "exec_command_end CommandExecution": "exec_command",
        "patch_apply_end FileChange": "apply_patch",
        "mcp_tool_call_end McpToolCall": "mcp",
        "dynamic_tool_call_response DynamicToolCall": "tool",
        "collab_agent_spawn_end CollabAgentToolCall sub_agent_activity SubAgentActivity": "spawn_agent",
        "web_search_end WebSearch": "web_search",
        "image_generation_end ImageGeneration": "image_generation",
        "view_image_tool_call ImageView": "view_image",
        "Extension": "extension",
    }
)
_ARGUMENTS = ("command", "cwd", "query", "action", "path", "prompt", "revised_prompt", "agent_path")


@dataclass(slots=True)
class Output:
    """Says how a call ended."""

    text: str
    images: Images
    failure: Status | None = None
    # True if the failure is a command's exit code.
    has_exited: bool = False
    # For a command that is still running: the id by which it is polled, which may be empty.
    session: str | None = None
    child: str = ""
    exit_code: Json = None
    duration_ms: int | None = None


def output_of(body: Json, *, spawns: bool) -> Output:
    """Reads the output that the model was given. `spawns` says that it may hold the id of a new subagent."""
    content = content_of(body)
    text = pretty(body) if body and (content.is_faulty or content.unknown) else "\n".join(content.texts)
    details = as_object(json_in(text)) if spawns or '"output"' in text[:40] else {}
    output = Output(text, content.images, child=as_text(details.get("agent_id")))
    metadata = as_object(details.get("metadata"))
    code, preamble = metadata.get("exit_code"), ""
    if type(details.get("output")) is str:
        output.text = details["output"]
    elif match := _PREAMBLE.match(text):
        preamble, output.text = match[0], text[match.end() :]
        code = (exited := _EXIT_CODE.search(preamble)) and int(exited[1])
        output.session = (running[1] or "") if (running := _SESSION.search(preamble)) else None
    seconds = took[1] if (took := _WALL_TIME.search(preamble)) else metadata.get("duration_seconds")
    output.exit_code, output.duration_ms = code, _milliseconds(seconds)
    # What a command or script that succeeded has printed proves nothing.
    if code == 0 or output.session is not None or preamble.startswith("Script completed"):
        return output
    if _DENIED.match(output.text.removeprefix("Script error:\n")):
        output.failure = "denied"
    elif output.text.startswith("write_stdin failed"):
        # The input was not delivered, which says nothing of the command.
        output.failure = "skipped"
    elif code or preamble.startswith("Script failed") or _FAILED.match(output.text):
        output.failure, output.has_exited = "error", bool(code)
    return output


def report_of(name: str, fields: dict[str, Json]) -> Output:
    """Reads an event or a completed item that has one of the types in `TOOLS`."""
    given = fields.get("result")
    result = as_object(as_object(given).get("Ok", given))
    error, status = result.get("Err") or fields.get("error"), fields.get("status")
    report = Output(as_text(fields.get("aggregated_output")), ())
    if not report.text or error:
        content = content_of(result.get("content") or fields.get("content_items") or [])
        printed = report.text or as_text(fields.get("stdout")), as_text(fields.get("stderr"))
        hits = pretty(fields["results"]) if fields.get("results") else ""
        texts = *printed, as_text(error) or as_text(dig(error, "message")), *content.texts, hits
        report.text, report.images = "\n".join(filter(None, texts)), content.images
    has_failed = error or result.get("isError") or fields.get("exit_code") or fields.get("success") is False
    if has_failed or status in ("declined", "failed"):
        report.failure = "denied" if status == "declined" else "error"
    report.exit_code, report.duration_ms = fields.get("exit_code"), _milliseconds(fields.get("duration"))
    if "image" in name and as_text(given):
        report.images = (Image("image/png", given),)
    if name == "spawn_agent":
        started = fields.get("agent_thread_id") if fields.get("kind") == "started" else None
        receiver = next(iter(as_list(fields.get("receiver_thread_ids"))), None)
        report.child = as_text(fields.get("new_thread_id") or started or receiver)
    return report


def reported_call(fields: dict[str, Json]) -> tuple[str, Json]:
    """Returns the name and the arguments of the call that a report is about."""
    called = as_object(fields.get("invocation")) or fields
    name = as_text(called.get("tool")) or TOOLS[fields["type"]]
    if name == "extension":
        name = "web_search" if "query" in fields else as_text(fields.get("kind")) or name
    if server := as_text(called.get("server")):
        name = f"mcp__{server}__{name}"
    return name, called.get("arguments", {each: fields[each] for each in _ARGUMENTS if fields.get(each)})


def command_of(arguments: dict[str, Json]) -> str:
    """Returns the command line in a shell tool's arguments, without the shell that runs it."""
    command = arguments.get("cmd") or arguments.get("command")
    words = [as_text(word) for word in as_list(command)]
    if len(words) == 3 and words[1] in ("-lc", "-c", "-Command"):
        return words[2]
    return "\n".join(words) if words[:1] == ["apply_patch"] else as_text(command) or shlex.join(words)


def _milliseconds(duration: Json) -> int | None:
    """Reads a number of seconds, or Rust's spelling with `secs` and `nanos`."""
    parts = as_object(duration)
    seconds = as_cost(parts.get("secs", duration))
    return None if seconds is None else round(seconds * 1000 + (as_count(parts.get("nanos")) or 0) / 1e6)
