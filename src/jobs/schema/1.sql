-- `record` is a Job as JSON. The other columns repeat what is searched and sorted by.
CREATE TABLE jobs (
    id TEXT PRIMARY KEY,
    record TEXT NOT NULL,
    kind TEXT AS (record ->> 'kind') STORED,
    status TEXT AS (record ->> 'status') STORED,
    title TEXT AS (record ->> 'title') STORED,
    file_name TEXT AS (record ->> 'file_name') STORED,
    lane INTEGER AS (record ->> 'lane') STORED,
    duration REAL AS (record ->> 'duration') STORED,
    created_at INTEGER AS (record ->> 'created_at') STORED,
    updated_at INTEGER AS (record ->> 'updated_at') STORED,
    queued_at INTEGER AS (record ->> 'queued_at') STORED,
    deleted_at INTEGER AS (record ->> 'deleted_at') STORED
);
CREATE INDEX jobs_by_status ON jobs (status, deleted_at, lane, queued_at);
CREATE INDEX jobs_by_kind ON jobs (kind);
CREATE INDEX jobs_by_age ON jobs (created_at);

-- `json` is what `-f json` writes, with its own version.
CREATE TABLE transcripts (job TEXT PRIMARY KEY REFERENCES jobs ON DELETE CASCADE, json TEXT NOT NULL);
CREATE TABLE logs (job TEXT PRIMARY KEY REFERENCES jobs ON DELETE CASCADE, text TEXT NOT NULL);

-- `due_at` is NULL while a try is under way.
CREATE TABLE webhooks (
    id INTEGER PRIMARY KEY,
    url TEXT NOT NULL,
    body TEXT NOT NULL,
    failures INTEGER NOT NULL DEFAULT 0,
    due_at INTEGER DEFAULT 0
);
