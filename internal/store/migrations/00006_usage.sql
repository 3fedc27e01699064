-- +goose Up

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
