"""The workspace's tables. A released step is never edited: a change is one more step."""

STEPS = (
    """
    CREATE TABLE folders (path TEXT PRIMARY KEY, received INTEGER NOT NULL);
    CREATE TABLE links (name TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
    INSERT INTO settings VALUES ('created', CAST((julianday() - 2440587.5) * 86400000 AS INTEGER));
    -- A conversation that the user has left something on, as it was known then.
    CREATE TABLE subjects (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        source TEXT NOT NULL, native_id TEXT NOT NULL, scope TEXT NOT NULL, first_key TEXT NOT NULL,
        title TEXT NOT NULL, draft TEXT NOT NULL DEFAULT '', view TEXT,
        -- The time of its last entry when it was last open.
        seen INTEGER,
        UNIQUE (source, native_id, scope, first_key));
    CREATE TABLE notes (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        subject INTEGER NOT NULL REFERENCES subjects,
        after_key TEXT, kind TEXT NOT NULL, text TEXT NOT NULL, at INTEGER NOT NULL);
    CREATE INDEX notes_by_subject ON notes (subject);
    """,
)
