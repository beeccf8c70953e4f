"""Apart from the other scenes, so that what they import does not weigh on a timed launch."""


async def first_screen(stage):
    return {"painted_at": await stage.transcript_painted()}
