-- name: add
INSERT INTO farm_sessions_tally AS tally (name, label, value)
SELECT * FROM json_to_recordset(%(rows)s) AS more (name text, label text, value float)
ON CONFLICT (name, label) DO UPDATE SET value = tally.value + excluded.value
