from PySide6.QtWidgets import QApplication, QLabel

from reread.ui.theme import TEXT_SIZES


def open_page(user, initial):
    user.menu("File", "Preferences")
    dialog = user.dialog()
    user.until(lambda: QApplication.focusWidget() and QApplication.focusWidget().accessibleName() == "Pages")
    user.type(initial)
    return dialog


def test_words_are_typed_by_keyboard_and_a_faulty_pattern_stays_flagged(launch):
    user = launch()
    dialog = open_page(user, "R")
    for text in ("\t", "Quince", "\t", "a(b"):
        user.type(text)
    user.until(lambda: "a(b cannot be used" in words_in(dialog))
    dialog.reject()
    user.settle()
    assert user.window.app.history.settings.get("redaction_words") == ["Quince"]
    dialog = open_page(user, "R")
    assert "a(b cannot be used" in words_in(dialog)
    dialog.reject()


def test_tab_reaches_the_folders_before_the_button_under_them(launch, history, tmp_path):
    (tmp_path / "sent").mkdir()
    history.folders.open(tmp_path / "sent")
    user = launch()
    dialog, reached = open_page(user, "F"), []
    for _ in range(4):
        user.type("\t")
        reached.append(QApplication.focusWidget().text())
    assert reached == ["Mark as mine", "Remove…", "Add folder…", "Close"]
    dialog.reject()


def test_keys_step_the_text_size_and_stop_at_its_ends(launch):
    user = launch()

    def size_after(*keys):
        for each in keys:
            user.press(each)
        return next(size for size in TEXT_SIZES if user.window.commands[f"text_{size}"].isChecked())

    assert size_after("Ctrl++") == "large"
    assert size_after(*["Ctrl+-"] * 3) == "small"
    assert size_after("Ctrl+0") == "normal"


def words_in(dialog):
    return " ".join(each.text() for each in dialog.findChildren(QLabel))
