"""Gives conversations the titles that other files in their folder hold for them."""

import sqlite3
from array import array

from reread.library.columns import load_chunks
from reread.library.database import Database
from reread.model.tree import hash_name


def mark_titles_stale(connection: sqlite3.Connection, unit: int | None) -> None:
    """Marks the unit's directory for `update_titles`, if any file there holds title hints."""
    connection.execute(
        """INSERT OR IGNORE INTO stale_title_directories SELECT directory FROM units changed WHERE number = ?
        AND EXISTS (SELECT 1 FROM units JOIN title_hints ON unit = number WHERE directory = changed.directory)""",
        (unit,),
    )


def update_titles(database: Database) -> None:
    """Applies the title hints in every directory that is marked as stale."""
    with database.reading() as connection:
        directories = [
            name for (name,) in connection.execute("SELECT directory FROM stale_title_directories")
        ]
    for directory in directories:
        with database.writing() as connection:
            _update_directory(connection, directory)
            connection.execute("DELETE FROM stale_title_directories WHERE directory = ?", (directory,))


def _update_directory(connection: sqlite3.Connection, directory: str) -> None:
    query = (
        "SELECT record, title FROM title_hints JOIN units ON unit = number WHERE directory = ? ORDER BY title"
    )
    titles = {hash_name(record): title for record, title in connection.execute(query, (directory,))}
    query = "SELECT copies.number FROM copies JOIN units ON unit = units.number WHERE directory = ?"
    for (copy,) in connection.execute(query, (directory,)).fetchall():
        nodes = array("Q", b"".join(load_chunks(connection, copy, ["nodes"])["nodes"]))
        # The hint that covers most of the conversation wins.
        title = next((titles[node] for node in reversed(nodes) if node in titles), None)
        connection.execute(
            "UPDATE copies SET hinted_title = ?1, revision = revision + 1 WHERE number = ?2 AND hinted_title IS NOT ?1",
            (title, copy),
        )
