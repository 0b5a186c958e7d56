-- name: sample
-- Also forgets the samples that no chart reaches. A grant inside a reservation is not counted again.
WITH forgotten AS (
    DELETE FROM farm_sessions_usagesample WHERE at < statement_timestamp() - interval '2 days'
)
INSERT INTO farm_sessions_usagesample (at, millicores, pools)
SELECT date_trunc('minute', statement_timestamp()),
       (SELECT coalesce(sum(millicores), 0) FROM farm_sessions_host WHERE state = 'up'),
       coalesce(jsonb_object_agg(name, used), '{}')
FROM (
    SELECT pool.name, sum(g.millicores) AS used
    FROM farm_sessions_grant g
    JOIN farm_sessions_session session ON session.id = g.session_id
    JOIN farm_sessions_pool pool ON pool.id = session.pool_id
    WHERE g.ended_at IS NULL AND g.parent_id IS NULL
    GROUP BY pool.name
) use
ON CONFLICT (at) DO NOTHING
RETURNING id
