-- name: send
SELECT count(pg_notify(channel, payload))
FROM json_to_recordset(%(rows)s) AS message (channel text, payload text)
