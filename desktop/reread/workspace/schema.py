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
        -- JSON: the user's own title, tags and so on.
        labels TEXT,
        UNIQUE (source, native_id, scope, first_key));
    CREATE TABLE notes (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        subject INTEGER NOT NULL REFERENCES subjects,
        after_key TEXT, kind TEXT NOT NULL, text TEXT NOT NULL, at INTEGER NOT NULL);
    CREATE INDEX notes_by_subject ON notes (subject);
    CREATE TABLE actions (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        kind TEXT NOT NULL, label TEXT NOT NULL, detail TEXT NOT NULL, at INTEGER NOT NULL,
        state TEXT NOT NULL, data TEXT NOT NULL, problem TEXT,
        -- Rises with every change to any row.
        revision INTEGER NOT NULL);
    CREATE INDEX actions_by_revision ON actions (revision);
    -- The tool calls that an action reverted. They count while that action is done.
    CREATE TABLE reverts (
        action INTEGER NOT NULL REFERENCES actions ON DELETE CASCADE,
        subject INTEGER NOT NULL REFERENCES subjects,
        key TEXT NOT NULL, text TEXT NOT NULL, caveat TEXT NOT NULL);
    CREATE INDEX reverts_by_subject ON reverts (subject);
    -- JSON, or NULL for an imported memory that the user has deleted, so that importing does not bring it back.
    CREATE TABLE memories (id TEXT PRIMARY KEY, memory TEXT, imported TEXT);
    """,
)
