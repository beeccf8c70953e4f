"""How a call ended. Gemini CLI records success for any command or subagent that it managed to start."""

import re

from reread.model.entries import Category, Json, Status
from reread.model.json_values import as_text

_STATUSES: dict[str, Status] = {
    "success": "done",
    "error": "error",
    "cancelled": "skipped",
    "awaiting_approval": "pending",
}
_DENIALS = ("User did not allow", "User denied")
_POLICY_DENIAL = "Tool execution denied by policy"
# The lines that follow a command's output. Older versions write all of them, with "(none)" for a blank.
_COMMAND_ENDING = re.compile(
    r"(?:\nExit Code: (?P<code>\S+))?(?:\nSignal: (?P<signal>\S+))?(?:\nBackground PIDs: .*)?"
    r"(?:\nProcess Group PGID: \S+)?\Z"
)
_ENDING_CHARACTERS = 400
_SUBAGENT_FAILURE = re.compile(r"Subagent '.*' (?:failed|finished\.\nTermination Reason: (?!GOAL))")


def status_of(call: dict[str, Json], category: Category, output: str, *, is_error: bool) -> Status:
    """`is_error` says that the model was given the output as an error."""
    status = _STATUSES.get(as_text(call.get("status")), "no_result")
    if status == "skipped" and any(denial in output for denial in _DENIALS):
        return "denied"
    if status == "error" and output.startswith(_POLICY_DENIAL):
        return "denied"
    if status != "done":
        return status
    if category == "run":
        if output.startswith("Command was cancelled by user"):
            return "skipped"
        is_error = is_error or _command_failed(output, as_text(call.get("resultDisplay")))
    elif category == "agent":
        is_error = is_error or bool(_SUBAGENT_FAILURE.match(output))
    return "error" if is_error else "done"


def _command_failed(output: str, display: str) -> bool:
    """`display` is what the command itself printed, which may happen to end like a failure."""
    if output.startswith("Command was automatically cancelled"):
        return True
    sent = output.partition("\n\n<hook_context>")[0].rstrip()
    tail = sent[-_ENDING_CHARACTERS:]
    if "Exit Code: " not in tail and "Signal: " not in tail:
        return False
    ending = _COMMAND_ENDING.search(f"\n{tail}")
    if not ending or {ending["code"], ending["signal"]} <= {None, "0", "(none)", "null"}:
        return False
    return sent.partition("\nProcess Group PGID")[0].rstrip() != f"Output: {display.strip()}"
