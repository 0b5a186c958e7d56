-- The caller holds the lock of every job that these statements write to.

-- name: queue_heads
SELECT layer.id, head.position, layer.chunk
FROM layers_layer layer, LATERAL (
    SELECT position FROM layers_frame WHERE layer_id = layer.id AND state = 'waiting'
    ORDER BY position LIMIT 1
) head
WHERE layer.id = ANY(%(layers)s::bigint[])

-- name: next_frames
-- Once a layer shuns hosts, the planner names each of its retries itself.
SELECT wanted.layer_id, ARRAY(
    SELECT id FROM layers_frame WHERE layer_id = wanted.layer_id AND state = 'waiting'
      AND (retries_used = 0
           OR (SELECT shunned_hosts = '{}' FROM farm_sessions_demand WHERE id = wanted.layer_id))
    ORDER BY position LIMIT wanted.frames)
FROM unnest(%(layers)s::bigint[], %(counts)s::int[]) AS wanted (layer_id, frames)

-- name: start
-- Starting a frame changes no dependency and no job's state, so only the counts follow.
WITH started AS (
    UPDATE layers_frame f
    SET state = 'running', live = true, grant_id = started.grant_id, attempts = attempts + 1,
        done_by_hand = false, stale = false, changed_at = statement_timestamp()
    FROM unnest(%(frames)s::bigint[], %(grants)s::bigint[]) AS started (id, grant_id)
    WHERE f.id = started.id
    RETURNING f.layer_id, f.size
), layers AS (
    UPDATE layers_layer layer
    SET waiting = waiting - total.frames, running = running + total.frames,
        waiting_chunks = waiting_chunks - total.chunks
    FROM (SELECT layer_id, count(*) AS chunks, sum(size) AS frames FROM started GROUP BY layer_id) total
    WHERE layer.id = total.layer_id
    RETURNING layer.id, layer.job_id, total.chunks, total.frames
), demands AS (
    UPDATE farm_sessions_demand demand SET waiting = greatest(waiting - layers.chunks, 0)
    FROM layers WHERE demand.id = layers.id
)
UPDATE layers_job job SET waiting = waiting - total.frames, running = running + total.frames
FROM (SELECT job_id, sum(frames) AS frames FROM layers GROUP BY job_id) total
WHERE job.id = total.job_id

-- name: forget_attempts
-- Each frame's last grant was given back unstarted.
UPDATE layers_frame f
SET attempts = attempts - 1, grant_id = (
    SELECT max(id + 0) FROM farm_sessions_grant
    WHERE (demand_id, unit) = (f.layer_id, f.id) AND id <> f.grant_id)
WHERE id = ANY(%(frames)s::bigint[])

-- name: at_end
SELECT f.id, f.state, f.size, f.retries_used, f.memory_retries_used, job.max_retries, job.auto_eat,
       layer.peak_memory, layer.memory_optimizer, layer.min_memory_increase,
       layer.name = %(driver)s,
       demand.driver OR session.inside_id IS NOT NULL, demand.shunned_hosts <> '{}',
       (SELECT true FROM layers_dependency WHERE on_job_id = job.id LIMIT 1) IS NOT NULL
FROM layers_frame f
JOIN layers_layer layer ON layer.id = f.layer_id
JOIN layers_job job ON job.id = layer.job_id
JOIN farm_sessions_demand demand ON demand.id = layer.id
JOIN farm_sessions_session session ON session.id = job.id
WHERE f.id = ANY(%(frames)s::bigint[])

-- name: finish
-- Stores the frames' verdicts, and their layers' updates:
-- run times, a higher peak, a new size, or a back-off.
WITH frames AS (
    UPDATE layers_frame f
    SET state = verdict.state, live = false, retries_used = verdict.retries_used,
        memory_retries_used = verdict.memory_retries_used, changed_at = statement_timestamp()
    FROM unnest(%(frames)s::bigint[], %(states)s::text[], %(retries)s::int[],
                %(memory_retries)s::int[]) AS verdict (id, state, retries_used, memory_retries_used)
    WHERE f.id = verdict.id
), change AS (
    SELECT * FROM json_to_recordset(%(updates)s) AS change (
        id bigint, peak_memory bigint, starved bigint, optimized bigint, raised bigint, back_off float,
        timed int, seconds float, squares float, millicore_seconds float)
), layers AS (
    UPDATE layers_layer layer
    SET peak_memory = greatest(layer.peak_memory, change.peak_memory),
        starved_memory = greatest(layer.starved_memory, change.starved),
        timed = layer.timed + change.timed, run_seconds = layer.run_seconds + change.seconds,
        run_seconds_squared = layer.run_seconds_squared + change.squares,
        millicore_seconds = layer.millicore_seconds + change.millicore_seconds,
        memory_optimizer = layer.memory_optimizer AND change.raised IS NULL
    FROM change WHERE layer.id = change.id
)
UPDATE farm_sessions_demand demand
SET min_memory = CASE WHEN change.raised IS NULL THEN coalesce(change.optimized, min_memory)
                      ELSE greatest(change.raised, min_memory) END,
    start_after = greatest(start_after,
                           statement_timestamp() + make_interval(secs => change.back_off))
FROM change
WHERE demand.id = change.id
  AND (change.raised IS NOT NULL OR change.back_off IS NOT NULL OR change.optimized <> min_memory)

-- name: past_max_dead
SELECT job.id, counted.frames FROM layers_job job, LATERAL (
    SELECT sum(f.size) AS frames FROM layers_layer layer, LATERAL (
        SELECT size FROM layers_frame WHERE layer_id = layer.id AND state = 'dead'
          AND (job.dead_counted_from IS NULL OR job.dead_counted_from <
               (SELECT ended_at FROM farm_sessions_grant WHERE id = grant_id)) OFFSET 0) f
    WHERE layer.job_id = job.id AND layer.dead > 0 AND job.dead >= job.max_dead_frames) counted
WHERE job.id IN (SELECT job_id FROM layers_layer WHERE id = ANY(%(layers)s::bigint[]))
  AND job.max_dead_frames > 0 AND job.state = 'active' AND counted.frames >= job.max_dead_frames
  AND NOT (SELECT paused FROM farm_sessions_session WHERE id = job.id)

-- name: dying_layers
-- Each layer's commonest way to die, if that far outnumbers its successes and the attempts that
-- began before the last such death's did and still run.
WITH suspects AS MATERIALIZED (
    SELECT layer.id, layer.job_id, layer.name, layer.timed,
           coalesce(job.dead_counted_from, '-infinity') AS since
    FROM layers_layer layer JOIN layers_job job ON job.id = layer.job_id
    WHERE layer.id = ANY(%(layers)s::bigint[]) AND job.max_dead_frames IS NULL
      AND job.state = 'active' AND layer.waiting + layer.depend > 0
      AND layer.dead >= greatest(%(least)s, %(times)s * layer.timed)
      AND NOT (SELECT paused FROM farm_sessions_session WHERE id = job.id)
)
SELECT layer.id, layer.job_id, layer.name, alike.frames, alike.hosts
FROM suspects layer, LATERAL (
    SELECT count(DISTINCT g.id) AS chunks, sum(f.size) AS frames, max(g.id) AS last,
           array_agg(DISTINCT g.host_id) AS hosts
    FROM layers_frame f, LATERAL (SELECT * FROM farm_sessions_grant WHERE id = f.grant_id OFFSET 0) g
    WHERE f.layer_id = layer.id AND f.state = 'dead' AND g.ended_at > layer.since
    GROUP BY g.cause, g.exit_code ORDER BY 1 DESC LIMIT 1
) alike
WHERE alike.chunks >= greatest(%(least)s, %(times)s * (layer.timed + (
    SELECT count(*) FROM farm_sessions_grant
    WHERE demand_id = layer.id AND ended_at IS NULL AND id + 0 < alike.last)))

-- name: release_after_stop
-- In each of these layers, once the last process of a dropped chunk has ended.
UPDATE layers_frame SET awaits_stop = false
WHERE awaits_stop AND layer_id = ANY(ARRAY(
    SELECT id FROM unnest(%(layers)s::bigint[]) AS layer (id) WHERE NOT EXISTS (
        SELECT FROM layers_frame WHERE layer_id = layer.id AND state = 'dropped' AND live)))
RETURNING id
