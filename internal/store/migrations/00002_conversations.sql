-- Format 2 groups records into conversations, which replicas change side by side. upgrade.go runs the first part
-- of this file, converts the data, and runs the second, all in one transaction.

-- A manager of format 1 reads this column in every change, so none of them can write from here on.
ALTER TABLE head DROP COLUMN epoch;
DROP TABLE lease;

-- replicas counts the rows of that table. A commit sends notices only if there is somebody to read them.
ALTER TABLE head ADD COLUMN replicas BIGINT NOT NULL DEFAULT 0;

-- The ids between these two were never given out.
CREATE TABLE skipped_ids (
    after_id  BIGINT PRIMARY KEY,
    before_id BIGINT NOT NULL
);

CREATE TABLE replicas (
    id       TEXT PRIMARY KEY,
    address  TEXT NOT NULL,
    renewals BIGINT NOT NULL,
    leads    BOOLEAN NOT NULL
);
CREATE UNIQUE INDEX one_leader ON replicas (leads) WHERE leads;

-- The latest commit of each of a replica's connections, and the latest that it has given up on.
CREATE TABLE lanes (
    replica TEXT NOT NULL REFERENCES replicas ON DELETE CASCADE,
    lane    BIGINT NOT NULL,
    serial  BIGINT NOT NULL,
    head    BIGINT NOT NULL,
    voided  BIGINT NOT NULL,
    PRIMARY KEY (replica, lane)
);

CREATE TABLE conversations (
    id        TEXT PRIMARY KEY,
    namespace TEXT NOT NULL,
    thread    TEXT NOT NULL,
    version   BIGINT NOT NULL,
    reset     BIGINT NOT NULL,
    owner     TEXT NOT NULL,
    open      BOOLEAN NOT NULL,
    has_calls BOOLEAN NOT NULL
);
CREATE INDEX conversations_open ON conversations (owner) WHERE open;

-- used counts the calls that hold a slot. most is the limit that the latest commit had to keep to.
CREATE TABLE slots (
    name TEXT PRIMARY KEY,
    used BIGINT NOT NULL,
    most BIGINT NOT NULL,
    CHECK (used <= most)
);

CREATE TABLE payload_parts (
    id    BIGINT NOT NULL,
    part  BIGINT NOT NULL,
    owner TEXT NOT NULL,
    value BYTEA,
    PRIMARY KEY (id, part)
);
CREATE INDEX payload_parts_by_owner ON payload_parts (owner);

-- What an agent's model is shown of a thread: the messages from start on, and a run's own within the pinned range.
CREATE TABLE bookmarks (
    id           TEXT PRIMARY KEY,
    thread       TEXT NOT NULL,
    start        BIGINT NOT NULL,
    first_pinned BIGINT NOT NULL,
    last_pinned  BIGINT NOT NULL,
    state        BYTEA NOT NULL
);
CREATE INDEX bookmarks_by_thread ON bookmarks (thread);

-- The session that a replica last held with a tool's server for a thread. Its name is Offstage's own.
CREATE TABLE sessions (
    id           TEXT PRIMARY KEY,
    thread       TEXT NOT NULL,
    conversation TEXT NOT NULL,
    replica      TEXT NOT NULL,
    name         TEXT NOT NULL,
    ends_at      BIGINT NOT NULL
);
CREATE INDEX sessions_by_thread ON sessions (thread);
CREATE INDEX sessions_by_conversation ON sessions (conversation);

-- stamp finds the records that a replica holds in memory, and due_at those that the sweep removes.
-- id_rank is 0, unless the run shares its run_id with an older one.
DROP INDEX runs_by_run_id;
DROP INDEX runs_open;
DROP INDEX runs_gone;
ALTER TABLE runs DROP COLUMN open;
ALTER TABLE runs ADD COLUMN conversation TEXT NOT NULL DEFAULT '';
ALTER TABLE runs ADD COLUMN resource TEXT NOT NULL DEFAULT '';
ALTER TABLE runs ADD COLUMN version BIGINT NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN stamp BIGINT NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN id_rank BIGINT NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN due_at BIGINT;

DROP INDEX calls_by_thread;
DROP INDEX calls_open;
DROP INDEX calls_inbox;
DROP INDEX calls_gone;
ALTER TABLE calls DROP COLUMN follower;
ALTER TABLE calls ADD COLUMN conversation TEXT NOT NULL DEFAULT '';
ALTER TABLE calls ADD COLUMN version BIGINT NOT NULL DEFAULT 0;
ALTER TABLE calls ADD COLUMN stamp BIGINT NOT NULL DEFAULT 0;
ALTER TABLE calls ADD COLUMN due_at BIGINT;

-- A row's body now holds events, one a line. attachment is the owner of their large values.
ALTER TABLE events ADD COLUMN conversation TEXT NOT NULL DEFAULT '';
ALTER TABLE events ADD COLUMN attachment TEXT NOT NULL DEFAULT '';

ALTER TABLE deliveries ADD COLUMN conversation TEXT NOT NULL DEFAULT '';

-- After the data:

-- uid is that of the namespace which the data under a name belongs to. It is empty until a manager has read it.
CREATE TABLE namespaces (
    name TEXT PRIMARY KEY,
    uid  TEXT NOT NULL
);
INSERT INTO namespaces SELECT namespace, '' FROM conversations UNION SELECT namespace, '' FROM events WHERE task <> '';

DROP TABLE payloads;
ALTER TABLE calls DROP COLUMN thread;
ALTER TABLE calls DROP COLUMN inbox;

CREATE UNIQUE INDEX runs_by_run_id ON runs (run_id, namespace, id_rank) WHERE gone_at IS NULL;
CREATE INDEX runs_by_conversation ON runs (conversation, stamp);
CREATE INDEX runs_due ON runs (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX calls_by_conversation ON calls (conversation, stamp);
CREATE INDEX calls_open ON calls (namespace) WHERE open;
CREATE INDEX calls_due ON calls (due_at) WHERE due_at IS NOT NULL;
