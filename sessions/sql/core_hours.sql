-- name: horizon
-- The time after which no more than `most` grants have ended, if that is later than `since`.
SELECT ended_at FROM farm_sessions_grant
WHERE ended_at > %(since)s
ORDER BY ended_at DESC OFFSET %(most)s LIMIT 1

-- name: by_pool_and_user
-- A grant inside a reservation is not counted again. Each half of the union has its own index.
WITH held AS (
    SELECT session_id, sum(millicores * greatest(0, date_part('epoch',
               least(ended_at, %(until)s) - greatest(granted_at, %(since)s)))) AS amount
    FROM (
        SELECT session_id, millicores, granted_at, ended_at FROM farm_sessions_grant
        WHERE ended_at > %(since)s AND parent_id IS NULL
        UNION ALL
        SELECT session_id, millicores, granted_at, ended_at FROM farm_sessions_grant
        WHERE ended_at IS NULL AND parent_id IS NULL
    ) g
    GROUP BY session_id
)
SELECT pool.name, owner.username, sum(amount) / 3600000
FROM held
JOIN farm_sessions_session session ON session.id = held.session_id
JOIN farm_sessions_pool pool ON pool.id = session.pool_id
JOIN farm_access_user owner ON owner.id = session.user_id
WHERE amount > 0
GROUP BY pool.name, owner.username
ORDER BY pool.name, owner.username
