"""Builds small Pi sessions, whose lines are those of OpenClaw's builder."""

from tests.builders.openclaw import Session, call

__all__ = ["Session", "call", "write"]
PROJECT_FOLDER = "--home-demo-garden--"


def write(folder, session):
    folder = folder if folder.name == PROJECT_FOLDER else folder / PROJECT_FOLDER
    folder.mkdir(parents=True, exist_ok=True)
    file = folder / f"2026-05-28T20-26-40-000Z_{session.id}.jsonl"
    file.write_bytes(session.data)
    return file


def write_turns(folder, turns):
    session = Session("chat")
    for asked, answer in turns:
        session.user(asked).assistant(call("c1")).result("c1", "ok").assistant(answer)
    return write(folder, session)
