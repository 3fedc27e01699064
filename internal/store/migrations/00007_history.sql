-- +goose Up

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
