from reread.library.watcher import Watcher


def test_a_polled_file_is_reported_once_for_each_change(tmp_path):
    watcher, file = Watcher(print, []), tmp_path / "open.jsonl"
    with file.open("ab", buffering=0) as out:
        watcher.poll([str(file)])
        assert watcher.grown() == set()
        out.write(b"{}\n")
        watcher.poll([str(file)])
        assert (watcher.grown(), watcher.grown()) == ({str(file)}, set())
