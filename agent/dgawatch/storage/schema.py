"""The database's format. Version N is what the first N migrations make; a released migration is never edited."""

APPLICATION_ID = 0x44474157  # "DGAW"

MIGRATIONS: tuple[str, ...] = (
    """
    -- Rows that the engine has yet to take. Anyone appends; the engine deletes as it commits their outputs.
    CREATE TABLE journal (
        position INTEGER PRIMARY KEY AUTOINCREMENT,
        kind TEXT NOT NULL, subject TEXT NOT NULL, arrived INTEGER NOT NULL, body BLOB NOT NULL
    );
    -- Digests by which a redelivered or retained message is recognised.
    CREATE TABLE seen_packets (packet INTEGER PRIMARY KEY, digest INTEGER NOT NULL);
    CREATE TABLE seen_topics (topic TEXT PRIMARY KEY, digest INTEGER NOT NULL) WITHOUT ROWID;

    CREATE TABLE readings (
        transformer TEXT NOT NULL, source TEXT NOT NULL, time INTEGER NOT NULL, flag TEXT NOT NULL,
        h2 REAL, ch4 REAL, c2h2 REAL, c2h4 REAL, c2h6 REAL, co REAL, co2 REAL, o2 REAL, n2 REAL, moisture REAL,
        arrived INTEGER, stamped INTEGER NOT NULL, stamp INTEGER,
        PRIMARY KEY (transformer, source, time)
    ) WITHOUT ROWID;
    CREATE INDEX flagged_readings ON readings (transformer, source, time) WHERE flag != 'ok';
    CREATE TABLE days (
        transformer TEXT NOT NULL, day INTEGER NOT NULL, count INTEGER NOT NULL, marks INTEGER NOT NULL,
        summary BLOB NOT NULL,
        PRIMARY KEY (transformer, day)
    ) WITHOUT ROWID;
    CREATE TABLE labs (
        transformer TEXT NOT NULL, time INTEGER NOT NULL, payload TEXT NOT NULL, UNIQUE (transformer, time)
    );
    CREATE TABLE events (
        seq INTEGER PRIMARY KEY,
        transformer TEXT NOT NULL, time INTEGER NOT NULL, occurrence TEXT NOT NULL, payload TEXT NOT NULL
    );
    CREATE INDEX events_by_transformer ON events (transformer, seq);
    CREATE INDEX events_by_time ON events (time);
    CREATE TABLE audit (
        seq INTEGER PRIMARY KEY,
        transformer TEXT NOT NULL, time INTEGER NOT NULL, command TEXT NOT NULL, reply TEXT NOT NULL
    );
    CREATE INDEX audit_by_transformer ON audit (transformer, seq);
    CREATE TABLE rejects (
        seq INTEGER PRIMARY KEY,
        time INTEGER NOT NULL, topic TEXT NOT NULL, transformer TEXT, reason TEXT NOT NULL, excerpt BLOB NOT NULL
    );
    -- The answers to rows that another process appended and waits for.
    CREATE TABLE replies (position INTEGER PRIMARY KEY, payload TEXT NOT NULL);

    CREATE TABLE states (transformer TEXT PRIMARY KEY, state BLOB NOT NULL);
    CREATE TABLE models (peer_group TEXT PRIMARY KEY, arrays BLOB NOT NULL);
    CREATE TABLE notes (key TEXT PRIMARY KEY, value) WITHOUT ROWID;

    -- Messages that must each go out, in order. Every consumer has its own cursor.
    CREATE TABLE outbox (
        seq INTEGER PRIMARY KEY AUTOINCREMENT, transformer TEXT, channel TEXT NOT NULL, payload TEXT NOT NULL
    );
    CREATE TABLE cursors (consumer TEXT PRIMARY KEY, seq INTEGER NOT NULL) WITHOUT ROWID;
    INSERT INTO cursors VALUES ('mqtt', 0);
    -- What each retained topic should hold. A newer payload replaces the older, sent or not.
    CREATE TABLE latest (
        seq INTEGER PRIMARY KEY AUTOINCREMENT, transformer TEXT NOT NULL, channel TEXT NOT NULL, payload TEXT NOT NULL,
        UNIQUE (transformer, channel)
    );
    """,
)
