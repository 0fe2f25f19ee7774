-- Version 2 has the same tables. It may be applied any number of times.

-- A deleted job leaves only its id and its times.
DELETE FROM webhooks WHERE CASE WHEN json_valid(body) THEN body ->> 'job_id' END
    NOT IN (SELECT id FROM jobs WHERE deleted_at IS NULL);
UPDATE jobs SET record = json_set(record,
    '$.title', NULL, '$.file_name', '', '$.extension', '', '$.parameters', NULL, '$.duration', NULL,
    '$.failure', NULL, '$.notices', json('[]'), '$.execution', NULL)
    WHERE deleted_at IS NOT NULL AND json_valid(record);
UPDATE jobs SET record = json_remove(record, '$.request') WHERE deleted_at IS NOT NULL AND json_valid(record);

-- Each value that holds a user's text starts with a page of spaces. `schema.rs` says why.
UPDATE jobs SET record = format('%4096s', '') || ltrim(record) WHERE deleted_at IS NULL AND json_valid(record);
UPDATE transcripts SET json = format('%4096s', '') || ltrim(json);
UPDATE logs SET text = format('%4096s', '') || ltrim(text);
UPDATE webhooks SET body = format('%4096s', '') || ltrim(body);
