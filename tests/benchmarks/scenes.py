"""What is done in the window. Each scene gives its findings as JSON; times are in `time.monotonic()`."""

import asyncio
import random
from pathlib import Path

import psutil

from reread.ui import exporting as export_dialogs

_OPENS, _JUMPS, _STEPS = 5, 200, 500
_FRAME_SECONDS = 1 / 60
_CALM_SECONDS = 0.05


async def first_screen(stage):
    return {"painted_at": await stage.transcript_painted()}


async def indexing(stage):
    window = stage.window
    await stage.painted(window.isVisible)
    with stage.stalls() as stalls:
        listed_at = await stage.painted(lambda: any(window.browser.table.items()))
        await stage.until(window.is_settled, _CALM_SECONDS)
    return {"listed_at": listed_at, "stalls": stalls}


async def moving(stage):
    conversation, reader, chance = await _opened(stage), stage.window.reader, random.Random(0)
    opens, jumps, steps, process, resident = [], [], [], psutil.Process(), 0

    async def note(times, action, *arguments):
        nonlocal resident
        await asyncio.sleep(_FRAME_SECONDS)
        times.append(await stage.timed(action, *arguments))
        resident = max(resident, process.memory_info().rss)

    for _ in range(_OPENS):
        reader.close_conversation()
        await note(opens, reader.open, conversation)
    for _ in range(_JUMPS):
        await note(jumps, stage.view.go_to_share, chance.random())
    await note(jumps, stage.view.go_to_share, 0.5)
    for _ in range(_STEPS):
        await note(steps, stage.wheel_down)
    return {"opens": opens, "jumps": jumps, "steps": steps, "resident_bytes": resident}


async def scrolling(stage):
    await _opened(stage)
    stage.view.go_to_share(0)
    await stage.transcript_painted()
    first = stage.view.anchor
    with stage.stalls() as stalls:
        for _ in range(_STEPS):
            stage.wheel_down(3)
            await asyncio.sleep(_FRAME_SECONDS)
    if stage.view.anchor.position < first.position + 6:
        raise RuntimeError("The wheel did not pass through the answers.")
    return {"stalls": stalls}


async def exporting(stage):
    """The Export command, from just after its file dialog."""
    conversation, window = await _opened(stage), stage.window
    out = str(Path.home() / "export.json")
    file = await export_dialogs._run(window, window.session, "Exporting", [conversation.id], out)
    return {"file": file.name}


async def _opened(stage):
    await stage.transcript_painted()
    await stage.until(stage.window.is_settled, _CALM_SECONDS)
    return stage.window.reader.conversation
