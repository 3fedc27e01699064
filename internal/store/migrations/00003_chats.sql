-- +goose Up

-- client_id is the id that a client gave its user's message, by which a history that is sent again is matched.
ALTER TABLE messages ADD COLUMN client_id TEXT NOT NULL DEFAULT '';
ALTER TABLE aside_messages ADD COLUMN client_id TEXT NOT NULL DEFAULT '';
CREATE INDEX messages_by_client_id ON messages (thread, client_id) WHERE client_id <> '';
