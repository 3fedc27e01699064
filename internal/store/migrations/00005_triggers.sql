-- +goose Up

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
