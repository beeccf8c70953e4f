from tests.builders.openclaw import Session


def test_problems_are_listed_and_one_panel_is_open_at_a_time(launch, agent):
    session = Session("s")
    session.turn("Hello", "Hi")
    agent.write("s.jsonl", session.data + b"<b>not json\n")
    app = launch()
    panels = app.window.panels
    assert not panels.isVisible()
    app.click_button("1 problem")
    assert "not valid JSON" in app.until(lambda: app.words(panels) if "JSON" in app.words(panels) else "")
    app.press("Ctrl+I")
    app.until(lambda: "openclaw:s" in app.words(panels))
    assert not panels.panels["problems"].isVisible() and not app.action("Tools", "Problems").isChecked()
    app.click(panels.chevron)
    assert not panels.isVisible()
