-- A name in braces is a part from charges.sql. One that starts with $ is filled in by Python.

-- name: take_turn
SELECT pg_advisory_xact_lock(%(key)s)

-- name: try_turn
SELECT pg_try_advisory_xact_lock(%(key)s)

-- name: take_uncounted
WITH taken AS (
    DELETE FROM farm_sessions_uncountedgrant WHERE grant_id = ANY(ARRAY(
        SELECT grant_id FROM farm_sessions_uncountedgrant ORDER BY grant_id LIMIT %(most)s))
    RETURNING grant_id
)
SELECT (SELECT coalesce(array_agg(grant_id), '{}') FROM taken), min(granted_at), max(ended_at)
FROM farm_sessions_grant WHERE id = ANY(ARRAY(SELECT grant_id FROM taken))

-- name: store_days
INSERT INTO farm_sessions_usageday (day, starts_at, ends_at)
SELECT %(first_day)s::date + n - 1, starts[n], starts[n + 1]
FROM (SELECT %(starts)s::timestamptz[] AS starts) calendar,
     generate_series(1, greatest(width_bucket(%(latest)s, starts), (
         SELECT max(day) - %(first_day)s::date + 1 FROM farm_sessions_usageday))) n
WHERE NOT EXISTS (SELECT FROM farm_sessions_usageday WHERE day = %(first_day)s::date + n - 1)

-- name: count
WITH spans AS (
    SELECT *, timestamptz '-infinity' AS since, timestamptz 'infinity' AS until
    FROM {charges} charges WHERE id = ANY(%(grants)s::bigint[])
), used AS (
    SELECT * FROM {by_day} parts WHERE core_seconds > 0 OR gpu_seconds > 0 OR frames > 0
), $additions
UPDATE farm_sessions_usageday stored SET last_ended_at = greatest(last_ended_at, latest)
FROM (SELECT day, max(ended_at) AS latest FROM used GROUP BY day) news WHERE stored.day = news.day

-- name: addition
added_to_$table AS (
    INSERT INTO $table AS total (day, $labels, core_seconds, gpu_seconds, wasted_core_seconds, frames)
    SELECT day, $labels, sum(core_seconds), sum(gpu_seconds), sum(wasted_core_seconds), sum(frames)
    FROM used GROUP BY day, $labels
    ON CONFLICT (day, $labels) DO UPDATE
    SET core_seconds = total.core_seconds + excluded.core_seconds,
        gpu_seconds = total.gpu_seconds + excluded.gpu_seconds,
        wasted_core_seconds = total.wasted_core_seconds + excluded.wasted_core_seconds,
        frames = total.frames + excluded.frames
)

-- name: keep_labels
SELECT farm_sessions_keep_labels(%(session)s)

-- name: fix_labels
INSERT INTO farm_sessions_formerlabels (session_id, after_grant, last_grant, pool_id, show, shot)
SELECT %(session)s, 0, 9223372036854775807, session.pool_id, job.show, job.shot
FROM farm_sessions_session session JOIN layers_job job USING (id) WHERE id = %(job)s

-- name: keep_charges
INSERT INTO farm_sessions_removedgrant (
    id, granted_at, ended_at, host_id, user_id, pool_id, show, shot, millicores, gpus, wasted, frames)
SELECT id, granted_at, ended_at, host_id, user_id, pool_id, show, shot, millicores, gpus, wasted, frames
FROM {charges} charges WHERE demand_id = ANY(%(demands)s::bigint[]) AND ended_at >= %(since)s
ON CONFLICT (id) DO NOTHING

-- name: open_since
-- The times that the live and the uncounted grants span.
SELECT least(min(granted_at), statement_timestamp()), greatest(max(ended_at), statement_timestamp()),
       statement_timestamp()
FROM (SELECT granted_at, ended_at FROM farm_sessions_grant WHERE ended_at IS NULL
      UNION ALL SELECT granted_at, ended_at FROM farm_sessions_grant
      WHERE id = ANY(ARRAY(SELECT grant_id FROM farm_sessions_uncountedgrant))) g

-- name: by_pool
WITH charges AS NOT MATERIALIZED {charges}
SELECT pool_id, sum(core_seconds) / 3600 FROM (
    SELECT pool_id, core_seconds FROM farm_sessions_worktotal WHERE day >= %(day)s
    UNION ALL
    SELECT pool_id, millicores * greatest(0, date_part('epoch',
        coalesce(ended_at, statement_timestamp()) - greatest(granted_at, coalesce(
            (SELECT starts_at FROM farm_sessions_usageday WHERE day = %(day)s),
            (SELECT ends_at FROM farm_sessions_usageday WHERE day = %(day)s::date - 1),
            %(midnight)s)))) / 1000
    FROM {open_charges} charges
) used
GROUP BY pool_id

-- name: ids_named
SELECT id FROM {names} names WHERE kind = %(kind)s AND name = ANY(%(names)s::text[])

-- name: plan_for_all_rows
SET LOCAL cursor_tuple_fraction = 1

-- name: usage
-- One statement, so that a grant which is counted meanwhile is seen just once. Whole days come from
-- the totals, the part of a day at either end from its grants, and so does what is not counted yet.
WITH charges AS NOT MATERIALIZED {charges}, names AS NOT MATERIALIZED {names}, spans AS (
    SELECT *, %(since)s::timestamptz AS since, %(until)s::timestamptz AS until
    FROM {open_charges} charges
    UNION ALL
    SELECT *, %(since)s, %(head_until)s FROM {counted_charges} charges
    WHERE %(since)s::timestamptz < %(head_until)s
      AND ended_at BETWEEN %(since)s AND (
          SELECT last_ended_at FROM farm_sessions_usageday WHERE day = %(head_day)s)
      AND granted_at <= %(head_until)s
    UNION ALL
    SELECT *, %(tail_since)s, %(until)s FROM {counted_charges} charges
    WHERE %(tail_since)s::timestamptz < %(until)s
      AND ended_at BETWEEN %(tail_since)s AND (
          SELECT last_ended_at FROM farm_sessions_usageday WHERE day = %(tail_day)s)
      AND granted_at <= %(until)s
), sums AS (
    SELECT $columns sum(core_seconds) AS core_seconds, sum(gpu_seconds) AS gpu_seconds,
           sum(wasted_core_seconds) AS wasted_core_seconds, sum($frames) AS frames
    FROM $table WHERE day >= %(first_whole)s AND day < %(tail_day)s AND $filters
    GROUP BY $columns ()
    UNION ALL
    SELECT $columns sum(core_seconds), sum(gpu_seconds), sum(wasted_core_seconds), sum($frames)
    FROM {by_day} parts WHERE (core_seconds > 0 OR gpu_seconds > 0 OR $frames > 0) AND $filters
    GROUP BY $columns ()
)
SELECT $keys coalesce(sum(core_seconds), 0) / 3600 AS core_hours, coalesce(sum(gpu_seconds), 0) / 3600,
       coalesce(sum(wasted_core_seconds), 0) / 3600, coalesce(sum(frames), 0)::bigint
FROM sums $joins WHERE $after
GROUP BY $keys ()
ORDER BY $order LIMIT %(most)s

-- name: check_against_grants
-- Older days may have lost grants to retention, so there the totals need only be no smaller.
WITH charges AS NOT MATERIALIZED {charges}, spans AS (
    SELECT *, timestamptz '-infinity' AS since, timestamptz 'infinity' AS until
    FROM {counted_charges} charges
)
SELECT format('the usage totals of %%s differ from its grants for host %%s, pool %%s, user %%s, show %%L and shot %%L: '
              'by %%s core-seconds, %%s GPU-seconds, %%s wasted core-seconds and %%s frames',
              day, host_id, pool_id, user_id, show, shot, round(sum(core_seconds)::numeric, 2),
              round(sum(gpu_seconds)::numeric, 2), round(sum(wasted_core_seconds)::numeric, 2), sum(frames))
FROM (
    SELECT day, host_id, pool_id, user_id, show, shot,
           core_seconds, gpu_seconds, wasted_core_seconds, frames
    FROM farm_sessions_hostworktotal
    UNION ALL
    SELECT day, host_id, pool_id, user_id, show, shot,
           -core_seconds, -gpu_seconds, -wasted_core_seconds, -frames
    FROM {by_day} parts
) both_sides
GROUP BY day, host_id, pool_id, user_id, show, shot
HAVING least(sum(core_seconds), sum(gpu_seconds), sum(wasted_core_seconds), sum(frames)) < -0.01
    OR (greatest(sum(core_seconds), sum(gpu_seconds), sum(wasted_core_seconds), sum(frames)) > 0.01
        AND day >= %(exact_from)s)
ORDER BY day DESC LIMIT 20

-- name: check_table
SELECT format('the usage totals of %%s differ between $table and farm_sessions_hostworktotal', day)
FROM (
    SELECT day FROM (
        SELECT day, $labels, core_seconds, gpu_seconds, wasted_core_seconds, frames FROM $table
        UNION ALL
        SELECT day, $labels, -core_seconds, -gpu_seconds, -wasted_core_seconds, -frames
        FROM farm_sessions_hostworktotal
    ) both_sides
    GROUP BY day, $labels
    HAVING greatest(abs(sum(core_seconds)), abs(sum(gpu_seconds)), abs(sum(wasted_core_seconds)),
                    abs(sum(frames))) > 0.01
) wrong
GROUP BY day ORDER BY day DESC LIMIT 20

-- name: grants_since
SELECT least(min(granted_at), statement_timestamp()), greatest(max(ended_at), statement_timestamp()),
       statement_timestamp()
FROM farm_sessions_grant
