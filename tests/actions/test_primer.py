"""A long history's kept copies share a primer, which must cost them nothing in safety or privacy."""

import random
import shutil

import pytest
import zstandard

from reread.model.errors import RereadError
from reread.sources.kept import MANIFEST, name_of
from tests.actions.projects import contents
from tests.builders.claude_code import Session

_COUNT = 104


@pytest.fixture
def logs(history, home):
    """Every chat has read the same file, and says a word of its own."""
    chance, folder = random.Random(0), home / ".claude/projects/-shop"
    shared = " ".join(chance.randbytes(4).hex() for _ in range(10_000))
    for number in range(_COUNT):
        session = Session(f"chat{number}")
        session.turn(f"walrus{number}x " * 50, shared)
        session.write(folder)
    history.refresh()
    history.keep_copies()
    return folder


def kept_sizes(history):
    """By conversation, smallest first."""
    copies, sizes = history.keeper.copies, {}
    for manifest in filter(None, map(copies.manifest, history.keep_rules.keepsakes().names())):
        (name,) = manifest.conversations
        sizes[name] = sum(length for _, length, _ in manifest.files[0].frames)
    return dict(sorted(sizes.items(), key=lambda item: item[1]))


def restored_by_another_process(cli, history, logs, name):
    shutil.rmtree(logs)
    history.erase_library()
    cli("restore", name)
    return contents(logs)


def forget(history, name):
    shelf = history.shelf()
    history.forget(shelf, [shelf.find(name)])


def test_later_copies_are_smaller_and_outlive_damage_to_one_primer_file(history, logs, cli):
    sizes, originals = kept_sizes(history), contents(logs)
    name = next(iter(sizes))
    assert 10 * sizes[name] < max(sizes.values())
    (file,) = (history.keep_rules.folder / "primer").glob("*[0-9].zst")
    file.write_bytes(file.read_bytes()[:-9] + bytes(9))
    assert restored_by_another_process(cli, history, logs, name) == {
        f"{name}.jsonl": originals[f"{name}.jsonl"]
    }


def test_a_lost_primer_is_named_and_costs_only_the_copies_that_need_it(history, logs, cli):
    shutil.rmtree(history.keep_rules.folder / "primer")
    shutil.rmtree(logs)
    assert len(cli("list", "--json")) == 99
    assert "primer, which is missing or damaged" in cli("index").stderr


def test_a_copy_that_has_lost_its_primer_is_made_again_when_its_original_grows(history, logs, cli):
    file = logs / f"{next(iter(kept_sizes(history)))}.jsonl"
    shutil.rmtree(history.keep_rules.folder / "primer")
    file.write_bytes(grown := file.read_bytes() + b"\n")
    cli("index")
    assert restored_by_another_process(cli, history, logs, file.stem) == {file.name: grown}


def test_the_primer_goes_with_a_forgotten_donor_and_every_other_copy_stays_whole(history, logs, cli):
    (bystander, primed, *_, donor), originals = kept_sizes(history), contents(logs)
    primer = history.keep_rules.folder / "primer"
    forget(history, bystander)
    assert name_of(donor) in (primer / "donors.json").read_text()
    forget(history, donor)
    assert not primer.exists()
    packs = [zstandard.decompress(pack.read_bytes()) for pack in history.keep_rules.folder.glob("*/*.zst")]
    assert sorted(packs) == sorted(
        data for name, data in originals.items() if name.removesuffix(".jsonl") not in (bystander, donor)
    )
    assert list(restored_by_another_process(cli, history, logs, primed)) == [f"{primed}.jsonl"]


def test_the_primer_stays_for_a_copy_from_a_later_release(history, logs):
    *_, donor = kept_sizes(history)
    (history.keep_rules.folder / "later").mkdir()
    (history.keep_rules.folder / "later" / MANIFEST).write_text('{"version": 99}')
    with pytest.raises(RereadError, match=r"Nothing was forgotten.*newer Reread"):
        forget(history, donor)
    assert (history.keep_rules.folder / "primer").exists() and history.shelf().find(donor)
