-- `json` is a list of the `Edit`s that apply to the job's transcript, oldest first.
CREATE TABLE edits (job TEXT PRIMARY KEY REFERENCES jobs ON DELETE CASCADE, json TEXT NOT NULL);

-- `sample` is 16 kHz mono, 16 bits, little-endian. It must stay after `name`, whose padding keeps it out of the B-tree.
CREATE TABLE voices (id TEXT PRIMARY KEY, created_at INTEGER NOT NULL, name TEXT NOT NULL, sample BLOB NOT NULL);
