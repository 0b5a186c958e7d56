-- Parts of the statements in accounts.sql, and the only SQL in `sessions` that names jobs and frames.

-- name: charges
-- What each grant is charged, and to whom. One inside a reservation takes no room of its own.
SELECT g.id, g.granted_at, g.ended_at, g.host_id, session.user_id,
       coalesce(former.pool_id, session.pool_id) AS pool_id,
       coalesce(former.show, job.show, '') AS show, coalesce(former.shot, job.shot, '') AS shot,
       g.millicores * (g.parent_id IS NULL)::int AS millicores,
       g.gpus * (g.parent_id IS NULL)::int AS gpus,
       g.ended_at IS NOT NULL AND g.cause = ANY(%(wasteful)s::text[])
           AND session.kind <> 'reservation' AS wasted,
       coalesce(CASE WHEN g.cause = 'succeeded' THEN (
           SELECT frame.size FROM layers_frame frame, farm_sessions_demand demand
           WHERE frame.id = g.unit AND frame.layer_id = g.demand_id
             AND demand.id = g.demand_id AND NOT demand.driver) END, 0) AS frames,
       g.demand_id
FROM farm_sessions_grant g
JOIN farm_sessions_session session ON session.id = g.session_id
LEFT JOIN layers_job job ON job.id = g.session_id
LEFT JOIN farm_sessions_formerlabels former ON former.session_id = g.session_id
      AND g.id > former.after_grant AND g.id <= former.last_grant

-- name: open_charges
-- Of `charges`, those that the totals lack. Each half of the union has its own index.
SELECT * FROM charges WHERE ended_at IS NULL
UNION ALL
SELECT * FROM charges WHERE id = ANY(ARRAY(SELECT grant_id FROM farm_sessions_uncountedgrant))

-- name: counted_charges
-- Of `charges`, those that the totals hold, with the grants that were deleted lately.
SELECT * FROM charges
WHERE ended_at IS NOT NULL
  AND NOT EXISTS (SELECT FROM farm_sessions_uncountedgrant WHERE grant_id = charges.id)
  AND NOT EXISTS (SELECT FROM farm_sessions_removedgrant WHERE id = charges.id)
UNION ALL
SELECT id, granted_at, ended_at, host_id, user_id, pool_id, show, shot, millicores, gpus, wasted,
       frames, NULL::bigint
FROM farm_sessions_removedgrant

-- name: by_day
-- Cuts `spans`, which are charges with a `since` and an `until`, to those times and at each midnight.
-- Frames count at the moment that their grant ended.
SELECT %(first_day)s::date + n - 1 AS day, host_id, user_id, pool_id, show, shot, ended_at,
       seconds * millicores / 1000 AS core_seconds, seconds * gpus AS gpu_seconds,
       seconds * millicores / 1000 * wasted::int AS wasted_core_seconds,
       CASE WHEN ended_at >= opens AND ended_at < closes THEN frames ELSE 0 END AS frames
FROM spans,
     LATERAL (SELECT coalesce(ended_at, %(now)s) AS held_until, %(starts)s::timestamptz[] AS starts) held,
     LATERAL (SELECT generate_series(
         width_bucket(greatest(least(granted_at, held_until), since), starts),
         width_bucket(least(held_until, until), starts)) AS n) days,
     LATERAL (SELECT greatest(starts[n], since) AS opens, least(starts[n + 1], until) AS closes) part,
     LATERAL (SELECT greatest(0, date_part('epoch',
         least(held_until, closes) - greatest(granted_at, opens))) AS seconds) length
WHERE opens < closes

-- name: names
SELECT 'user' AS kind, id, username::text AS name FROM farm_access_user
UNION ALL SELECT 'pool', id, name FROM farm_sessions_pool
UNION ALL SELECT 'host', id, name FROM farm_sessions_host
UNION ALL SELECT kind::text, row_id, name FROM farm_sessions_formername
