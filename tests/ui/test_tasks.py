from reread.ui.tasks import FrameClock


def test_work_before_the_next_painting_shares_one_frame_and_fresh_work_gets_the_next(qt_loop, qtbot):
    frame = FrameClock()

    async def beginnings():
        first, second = frame.begin(), frame.begin()
        await frame.begin_fresh()
        return first, second, frame.begin()

    task = qt_loop.create_task(beginnings())
    qtbot.waitUntil(task.done)
    first, second, fresh = task.result()
    assert first == second < fresh
