"""Reads the text that a tool gave back to the model, which is all that many calls record of how they ended."""

import re
from dataclasses import dataclass

from reread.model.entries import Image, Json, Status
from reread.model.json_values import as_object, as_text, parse_json, pretty
from reread.sources.codex.content import content_of

_PREAMBLE = re.compile(
    r"(?:(?:Chunk ID|Wall time|Exit code|Original token count|Total output lines|Process "
    r"|Script (?:completed|failed|running|terminated))[^\n]*\n)+(?:Output:\n*|(?=aborted by user))"
)
_EXIT_CODE = re.compile(r"^(?:Exit code:|Process exited with code) (-?\d{1,9})", re.MULTILINE)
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


@dataclass(slots=True)
class Output:
    text: str
    images: tuple[Image, ...]
    failure: Status | None = None
    # True if the failure is a command's exit code.
    has_exited: bool = False
    # For a command that is still running: the id by which it is polled, which may be empty.
    session: str | None = None
    child: str = ""


def output_of(body: Json, *, spawns: bool) -> Output:
    """`spawns` says that the call starts a subagent, whose id the output may give."""
    content = content_of(body)
    text = pretty(body) if body and (content.is_faulty or content.unknown) else "\n".join(content.texts)
    details = as_object(parsed(text)) if spawns or '"output"' in text[:40] else {}
    output = Output(text, content.images, child=as_text(details.get("agent_id")))
    code, preamble = as_object(details.get("metadata")).get("exit_code"), ""
    if type(details.get("output")) is str:
        output.text = details["output"]
    elif match := _PREAMBLE.match(text):
        preamble, output.text = match[0], text[match.end() :]
        code = (exited := _EXIT_CODE.search(preamble)) and int(exited[1])
        output.session = (running[1] or "") if (running := _SESSION.search(preamble)) else None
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


def parsed(value: Json) -> Json:
    """Arguments, and some outputs, are JSON inside a string."""
    if not as_text(value).startswith("{"):
        return value
    try:
        return parse_json(value.encode())
    except ValueError:
        return value
