-- Expressions for `forecast.sql`.

-- name: failed_seconds
-- What the failed attempts of `frame` held their room for.
SELECT coalesce(sum(greatest(run_time, date_part('epoch', ended_at - granted_at))), 0)
FROM farm_sessions_grant
WHERE demand_id = frame.layer_id AND unit = frame.id AND cause = ANY (%(failures)s::text[])
