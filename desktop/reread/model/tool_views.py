"""Describes what a tool call did in terms that are the same for every source, for cards and exports to show."""

from dataclasses import dataclass
from typing import Literal

from reread.model.entries import Json, ToolCall
from reread.model.json_values import as_count, as_list, as_object, as_text

# All that `view_json` may hold.
VIEW_KEYS = frozenset(
    (
        *("type", "command", "exit_code", "duration_ms", "path", "first_line", "last_line", "query", "url"),
        *("items", "text", "questions", "task", "description", "agent", "server", "tool"),
    )
)
ItemState = Literal["pending", "in_progress", "done", "cancelled"]
_ITEM_STATES: dict[str, ItemState] = {"in_progress": "in_progress", "done": "done", "cancelled": "cancelled"}


@dataclass(frozen=True, slots=True)
class CommandView:
    command: str
    # Both are None where the source does not record them.
    exit_code: int | None
    duration_ms: int | None


@dataclass(frozen=True, slots=True)
class ReadView:
    path: str
    # Lines count from 1, and the last is included. None stands for the start or the end of the file.
    first_line: int | None
    last_line: int | None


@dataclass(frozen=True, slots=True)
class EditView:
    """Names what was changed. The diff is in the call's `changes`."""

    paths: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class SearchView:
    query: str
    path: str


@dataclass(frozen=True, slots=True)
class WebView:
    url: str
    query: str


@dataclass(frozen=True, slots=True)
class ChecklistItem:
    text: str
    state: ItemState


@dataclass(frozen=True, slots=True)
class ChecklistView:
    items: tuple[ChecklistItem, ...]


@dataclass(frozen=True, slots=True)
class PlanView:
    text: str


@dataclass(frozen=True, slots=True)
class Question:
    text: str
    options: tuple[str, ...]
    answer: str | None


@dataclass(frozen=True, slots=True)
class QuestionView:
    questions: tuple[Question, ...]


@dataclass(frozen=True, slots=True)
class SubagentView:
    task: str
    description: str
    # The kind of agent that was asked for.
    agent: str


@dataclass(frozen=True, slots=True)
class McpView:
    server: str
    tool: str
    arguments: Json


@dataclass(frozen=True, slots=True)
class OtherView:
    arguments: Json


ToolView = (
    CommandView
    | ReadView
    | EditView
    | SearchView
    | WebView
    | ChecklistView
    | PlanView
    | QuestionView
    | SubagentView
    | McpView
    | OtherView
)


def view_of(call: ToolCall) -> ToolView:
    """Returns the call's view. Its fields may come from an export, so none is trusted to have the right type."""
    form = view_json(call)

    def text(name: str) -> str:
        return as_text(form.get(name))

    match form["type"]:
        case "command":
            code, duration = form.get("exit_code"), as_count(form.get("duration_ms"))
            if duration is None and call.at and call.ended_at and call.ended_at >= call.at:
                duration = call.ended_at - call.at
            return CommandView(text("command"), code if type(code) is int else None, duration)
        case "read":
            return ReadView(text("path"), as_count(form.get("first_line")), as_count(form.get("last_line")))
        case "edit":
            return EditView(tuple(filter(None, [change.path for change in call.changes] or [text("path")])))
        case "search":
            return SearchView(text("query"), text("path"))
        case "web":
            return WebView(text("url"), text("query"))
        case "checklist":
            return ChecklistView(tuple(_item(as_object(each)) for each in as_list(form.get("items"))))
        case "plan":
            return PlanView(text("text"))
        case "question":
            return QuestionView(tuple(_question(as_object(each)) for each in as_list(form.get("questions"))))
        case "subagent":
            return SubagentView(text("task"), text("description"), text("agent"))
        case "mcp":
            return McpView(text("server"), text("tool"), call.input)
    return OtherView(call.input)


def view_json(call: ToolCall) -> dict[str, Json]:
    """Returns the view as exports spell it: what the call asked for, together with what its result added."""
    form: dict[str, Json] = {"type": "other", **(call.view_request or {}), **(call.view_result or {})}
    answers = as_object(form.pop("answers", None))
    if answers and (questions := as_list(form.get("questions"))):
        form["questions"] = [
            _answered(as_object(each), str(at), answers) for at, each in enumerate(questions)
        ]
    return form


def _answered(question: dict[str, Json], position: str, answers: dict[str, Json]) -> dict[str, Json]:
    names = as_text(question.get("id")), as_text(question.get("text")), position
    return question | next(({"answer": answers[name]} for name in names if name in answers), {})


def _item(form: dict[str, Json]) -> ChecklistItem:
    return ChecklistItem(as_text(form.get("text")), _ITEM_STATES.get(as_text(form.get("state")), "pending"))


def _question(form: dict[str, Json]) -> Question:
    options = tuple(map(as_text, as_list(form.get("options"))))
    return Question(as_text(form.get("text")), options, as_text(form.get("answer")) or None)
