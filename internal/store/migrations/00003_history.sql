-- Format 3 adds chats, triggers, usage, recorded requests and history.
-- +goose Up

-- client_id is the id that a client gave its user's message, by which a history that is sent again is matched.
ALTER TABLE messages ADD COLUMN client_id TEXT NOT NULL DEFAULT '';
ALTER TABLE aside_messages ADD COLUMN client_id TEXT NOT NULL DEFAULT '';
CREATE INDEX messages_by_client_id ON messages (thread, client_id) WHERE client_id <> '';

-- What an AgentTrigger last did, by its UID. serial counts the changes of state.
CREATE TABLE triggers (
    id     TEXT PRIMARY KEY,
    serial BIGINT NOT NULL,
    state  BYTEA NOT NULL
);

-- Each run that a trigger started. Until expires_at, a delivery with the same digest is a repeat.
CREATE TABLE firings (
    run          TEXT PRIMARY KEY,
    run_name     TEXT NOT NULL,
    triggered_by TEXT NOT NULL,
    digest       TEXT NOT NULL,
    expires_at   BIGINT NOT NULL
);
CREATE INDEX firings_by_digest ON firings (triggered_by, digest);
CREATE INDEX firings_by_expiry ON firings (expires_at);

-- Each process adds to usage rows of its own, so that replicas never wait for each other there. The id stands for
-- the process and the columns that are not counts.

-- What counts against daily budgets. A row with no resource holds all of an agent's tokens of that minute.
CREATE TABLE usage_minutes (
    id        TEXT PRIMARY KEY,
    namespace TEXT NOT NULL,
    agent     TEXT NOT NULL,
    resource  TEXT NOT NULL,
    minute    BIGINT NOT NULL,
    latest    BIGINT NOT NULL,
    tokens    BIGINT NOT NULL
);
CREATE INDEX usage_minutes_by_budget ON usage_minutes (namespace, resource, agent, minute);
CREATE INDEX usage_minutes_by_age ON usage_minutes (minute);

CREATE TABLE usage_days (
    id               TEXT PRIMARY KEY,
    namespace        TEXT NOT NULL,
    agent            TEXT NOT NULL,
    resource         TEXT NOT NULL,
    model            TEXT NOT NULL,
    day              BIGINT NOT NULL,
    input_tokens     BIGINT NOT NULL,
    output_tokens    BIGINT NOT NULL,
    reasoning_tokens BIGINT NOT NULL,
    cached_tokens    BIGINT NOT NULL,
    estimated_tokens BIGINT NOT NULL,
    subagent_tokens  BIGINT NOT NULL
);
CREATE INDEX usage_days_by_resource ON usage_days (namespace, resource);
CREATE INDEX usage_days_by_age ON usage_days (day, namespace);

-- What runs sent to their models. The pieces of the bodies are in payload_parts, and belong to the run.
CREATE TABLE requests (
    id       TEXT PRIMARY KEY,
    run      TEXT NOT NULL,
    position BIGINT NOT NULL,
    step     BIGINT NOT NULL,
    state    BYTEA NOT NULL
);
CREATE INDEX requests_by_run ON requests (run, position);

-- output_of is the id of the task whose output a row holds. The row then lasts at least as long as that task.
ALTER TABLE events ADD COLUMN output_of TEXT NOT NULL DEFAULT '';
UPDATE events SET output_of = coalesce((
    SELECT id FROM calls WHERE calls.namespace = events.namespace AND calls.name = events.task
        AND calls.conversation = events.conversation AND mode <> 'Inline' ORDER BY position DESC LIMIT 1
), '') WHERE task <> '';
CREATE INDEX events_by_output ON events (output_of, id) WHERE output_of <> '';

-- SQL cannot read a stored run's own time. It counts as created when its stream began.
ALTER TABLE runs ADD COLUMN created_at BIGINT NOT NULL DEFAULT 0;
UPDATE runs SET created_at = coalesce(
    (SELECT min(created_at) FROM events WHERE stream = runs.id),
    (SELECT max(created_at) FROM events), 0);

-- Lists are counted and ordered from these indexes alone. Their conditions are those that only a list has, so that
-- no look-up by name can be planned as a walk through one of them.
CREATE INDEX runs_by_age ON runs (namespace, position, phase, agent, created_at, gone_at)
    WHERE gone_at IS NULL AND phase <> 'erased';
CREATE INDEX calls_by_age ON calls (namespace, created_at, position, status, mode)
    WHERE mode <> 'Inline' AND status <> 'erased';
CREATE INDEX calls_by_run_id ON calls (run_id, namespace);
