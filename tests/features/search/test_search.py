import os
import random
import unicodedata

import pytest
import tantivy
from hypothesis import given
from hypothesis import strategies as st

from reread.features.folders import remove_folder
from reread.features.search.text_finder import TextFinder
from reread.sync import Stage
from tests.builders import openclaw
from tests.builders.claude_code import START, Session

HASH = "9fceb02d0ae598e95dc970b74767f19372d61af8"


@pytest.mark.parametrize(
    ("written", "typed", "marked"),
    [
        ("No, don't do it", "don't", "don't"),
        ("use std::vec here", "std::vec", "std::vec"),
        ("git push --force now", "--force", "--force"),
        ("see https://example.org/a/b?x=1 too", "https://example.org/a/b?x=1", "https://example.org/a/b?x=1"),
        ("open file:///srv/a.txt", "file:///srv/a.txt", "file:///srv/a.txt"),
        ("in /srv/app/main.py at", "/srv/app/main.py", "/srv/app/main.py"),
        (r"in C:\Users\demo\a.txt", r"C:\Users\demo", r"C:\Users\demo"),
        (f"commit {HASH}", HASH, HASH),
        (f"commit {HASH}", HASH[:7], HASH),
        ("call snake_case_name()", "snake_case", "snake_case"),
        ("a Café here", unicodedata.normalize("NFD", "café"), "Café"),
        (unicodedata.normalize("NFD", "a résumé here"), "résumé", unicodedata.normalize("NFD", "résumé")),
        ("a naïve plan", "NAIVE", "naïve"),
        ("die Straße hier", "straße", "Straße"),
        ("Привет, мир", "привет", "Привет"),
        ("to İstanbul now", "istanbul", "İstanbul"),
        ("run → ＰＹＴＨＯＮ now", "python", "ＰＹＴＨＯＮ"),
        ("run → PYTHON now", "python", "PYTHON"),
        ("请修复数据库连接错误", "数据库", "数据库"),
        ("请用Python写", "python", "Python"),
        ("データベースに接続できません", "接続", "接続"),
        ("데이터베이스에 연결할 수 없습니다", "베이스", "베이스"),
        ("role:admin is set", "role:admin", "role:admin"),
        ("after:lunch we go", "after:lunch", "after:lunch"),
        ("cats AND (dogs", "cats AND (dogs", "cats"),
        ("an open quote here", '"open quo', "open quote"),
    ],
)
def test_whatever_is_typed_is_text(search, tmp_path, written, typed, marked):
    chat = Session()
    chat.turn("Something else: 数 库 据, force it, vec std, case snake", written)
    chat.write(tmp_path)
    best = search(typed)[0]
    start, stop = best.snippet.marks[0]
    assert (best.key, best.snippet.text[start:stop]) == ("chat-2", marked)


def test_no_query_is_an_error(search, tmp_path):
    chat = Session()
    chat.turn("Hello", "Hi")
    chat.write(tmp_path)
    pieces = [
        *'"-:*\\([{^~ \0\ud83d',
        "file:",
        "after:",
        "is:",
        "tool:",
        "0001-01-01",
        "9999-12-31",
        "hi",
        "中",
        "x" * 300,
    ]

    @given(st.lists(st.sampled_from(pieces) | st.text(max_size=3), max_size=8).map("".join))
    def check(text):
        assert {hit.key for hit in search(text)} <= {"chat-1", "chat-2"}

    check()


@pytest.fixture
def library(tmp_path):
    chat = Session()
    chat.prompt("Why is the red fox slow?")
    chat.reply({"type": "thinking", "thinking": "Perhaps the burrow"}, "The fox is red and tired")
    chat.tool("Bash", "fox fox fox fox", command="find fox", is_error=True)
    chat.tool("Read", "a fox lives here", file_path="/home/demo/shop/src/den.py")
    chat.bookkeeping("custom-title", customTitle="Woodland survey")
    chat.write(tmp_path)
    claw = openclaw.Session("claw").turn("A fox in the garden", "Shoo")
    openclaw.Agent(tmp_path / "state").chain("key", claw, openclaw.Session("later", hour=1).turn("Hi", "Yes"))
    return chat


@pytest.mark.parametrize(
    ("query", "keys"),
    [
        ("red fox", {"chat-1", "chat-2#1"}),
        ('"red fox"', {"chat-1"}),
        ("burr", {"chat-2"}),
        ("burr ", set()),
        ("fox -red -garden", {"chat-3", "chat-5"}),
        ('fox role:user -"red fox"', {"claw-1"}),
        ("fox source:openclaw", {"claw-1"}),
        ("fox -source:claude", {"claw-1"}),
        ("fox project:garden", {"claw-1"}),
        ("fox role:assistant", {"chat-2#1"}),
        ("fox tool:bash", {"chat-3"}),
        ("tool:run tool:read", {"chat-3", "chat-5"}),
        ("file:src/den.py", {"chat-5"}),
        ("is:error", {"chat-3"}),
        ("fox after:2026-04-01", {"claw-1"}),
        (f"fox role:user before:2026-04-01 after:{START.astimezone().date()}", {"chat-1"}),
        ("fox before:2026-03-01", set()),
        ("=>", set()),
    ],
)
def test_words_phrases_and_filters(search, library, query, keys):
    assert set(search.keys(query)) == keys


def test_what_was_said_ranks_above_tool_output(search, library):
    hits = search("fox")
    assert [hit.kind for hit in hits] == ["message"] * 3 + ["tool_call"] * 2
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)


def test_titles_and_notes_are_found(search, library, history):
    assert [(hit.kind, hit.key) for hit in search("woodl")] == [("title", "chat-1")]
    snapshot = history.conversations.all()
    history.annotation_editor.save_note(snapshot, snapshot.find("chat"), "Ask the gamekeeper", "chat-3")
    assert [(hit.kind, hit.key, hit.spot.position) for hit in search("gamekeeper")] == [("note", "chat-3", 3)]


def test_branches_left_behind_and_the_ends_of_huge_calls_are_found(search, tmp_path):
    chat = Session()
    base = chat.turn("Start", "Ready")
    chat.turn("An abandoned idea", "No")
    chat.go_back_to(base)
    chat.turn("Better", "Yes")
    chat.tool("Write", "line\n" * 100_000 + "omega", file_path="a", content="x y\n" * 100_000 + "ultima")
    chat.write(tmp_path)
    assert search.keys("abandoned") == ["chat-3"]
    spots = [search(word)[0].spot for word in ("omega", "ultima")]
    assert [(spot.part, spot.offset // 100_000) for spot in spots] == [("text", 5), ("request", 4)]


def test_a_prefix_with_many_endings_finds_them_all(search, tmp_path):
    chat = Session()
    for number in range(120):
        chat.prompt(f"item{number:03}")
    chat.write(tmp_path)
    assert len(search("item", limit=500)) == 120


def test_a_copied_conversation_gives_each_hit_once(search, library, tmp_path):
    library.write(tmp_path / "backup")
    assert search.keys("burrow") == ["chat-2"]


def test_a_removed_folder_leaves_no_word_behind(history, tmp_path):
    for name, word in (("kept", "harmless"), ("theirs", "zzsecretword")):
        chat = Session(name)
        chat.prompt(word)
        history.folders.add(chat.write(tmp_path / name).parent, received=False)

    def has_the_word():
        history.sync.run()
        history.sync.run(Stage.SEARCH)
        index = tantivy.Index.open(str(next(history.places.cache.glob("*/search"))))
        # Unlike a search, this counts deleted entries too.
        return index.searcher().doc_freq("said", "zzsecretword") > 0

    assert has_the_word()
    remove_folder(history.activity, history.folders, tmp_path / "theirs")
    assert not has_the_word()
    assert len(history.search.run("harmless", 5).hits) == 1


def test_find_counts_every_substring_in_every_page(history, search, tmp_path):
    chat, chance, count = Session(), random.Random(3), 0
    for _ in range(900):
        times = chance.choice([0, 0, 1, 3])
        chat.turn("é " + "unNEEDLEd " * times, "plain")
        count += times
    chat.tool("Bash", "x" * 300_000 + "needle", command='echo "needle"')
    chat.write(tmp_path)
    search("")
    snapshot = history.conversations.all()
    finding = TextFinder(history.annotations.open(snapshot, snapshot.find("chat")), "needle")
    while not finding.is_finished:
        finding.step()
    assert finding.count == count + 2
    spots = [finding.spot(number) for number in (count, count + 1)]
    assert [(spot.position, spot.part, spot.offset) for spot in spots] == [
        (1800, "request", 15),
        (1800, "text", 300_000),
    ]


@pytest.mark.parametrize("query", ["carry on", "carr", "role:user", "project:shop carry"])
def test_ties_have_one_order_however_the_index_was_built(history, tmp_path, query):
    chats = [Session(f"chat{number}") for number in range(60)]
    for chat in chats:
        chat.turn("Carry on", "Done")
    history.folders.add(tmp_path, received=False)
    orders = []
    for some in (chats, chats[::-1]):
        history.sync.indexer.erase_library()
        for age, chat in enumerate(some):
            os.utime(chat.write(tmp_path), (age, age))
        history.sync.run(Stage.READ | Stage.SEARCH)
        for snapshot in (None, history.conversations.all()):
            orders.append([hit.conversation.id for hit in history.search.run(query, 10, snapshot).hits])
    assert len(orders[0]) == 10 and orders == [orders[0]] * 4
