-- name: beat
-- A gap of over 3 s counts as an outage and restarts `since`.
INSERT INTO farm_sessions_service AS service (name, kind, seen_at, since)
VALUES (%(name)s, %(kind)s, statement_timestamp(), statement_timestamp())
ON CONFLICT (name) DO UPDATE
SET seen_at = excluded.seen_at,
    since = CASE WHEN service.seen_at < excluded.seen_at - interval '3 s'
                 THEN excluded.since ELSE service.since END

-- name: listening_since
-- Since when agents and drivers have been able to reach the farm; NULL if they cannot now.
SELECT min(since) FROM farm_sessions_service
WHERE kind = 'web' AND seen_at > statement_timestamp() - interval '3 s'

-- name: forget_dead
DELETE FROM farm_sessions_service WHERE seen_at < statement_timestamp() - interval '1 day'
