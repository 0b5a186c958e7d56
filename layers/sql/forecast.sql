-- Reads only. All are look-ups by key: after a large submission the statistics would make joins quadratic.

-- name: sessions
SELECT json_agg({session_row})::text
FROM farm_sessions_session WHERE status = 'running' AND kind = 'job'

-- name: layers
-- The unfinished layers of active jobs: `LayerRow`, then the demand's limits and its row.
SELECT json_agg(json_build_array(
    layer.id, layer.job_id, layer.name, layer.chunk, layer.paused,
    layer.approval AND layer.approved_at IS NULL, layer.standby,
    layer.waiting_chunks + layer.depend_chunks - killed.chunks,
    layer.waiting + layer.depend - killed.frames, layer.depend_chunks - killed.chunks,
    CASE WHEN layer.dead > 0 THEN (
        SELECT count(*) FROM layers_frame WHERE layer_id = layer.id AND state = 'dead') ELSE 0 END,
    layer.chunk_count,
    layer.waiting + layer.depend + layer.running + layer.succeeded + layer.dead + layer.eaten,
    layer.timed, layer.run_seconds, layer.run_seconds_squared, layer.millicore_seconds,
    layer.restart_after,
    (SELECT json_build_array({demand_limits}, {demand_row})
     FROM farm_sessions_demand demand WHERE id = layer.id)
) ORDER BY layer.id)::text
FROM farm_sessions_session session,
    LATERAL (SELECT * FROM layers_layer WHERE job_id = session.id OFFSET 0) layer,
    LATERAL (
        SELECT count(*) AS chunks, coalesce(sum(size), 0) AS frames FROM layers_frame
        WHERE layer_id = layer.id AND left_killed AND state = 'depend') killed
WHERE session.status = 'running'
  AND layer.waiting + layer.depend + layer.running + layer.dead > 0 AND NOT layer.skipped

-- name: grants
-- `GrantRow`. One that is queued in a slot, or is being stopped, holds no room for long.
SELECT json_agg(json_build_array(
    g.id, g.demand_id, g.host_id, g.parent_id, date_part('epoch', g.granted_at),
    g.queued OR g.cause <> '', g.slot_id = g.id,
    coalesce(frame.state = 'running', false), coalesce(frame.size, 1), frame.position,
    g.millicores, g.memory, g.gpus, g.gpu_memory
) ORDER BY g.id)::text
FROM farm_sessions_grant g LEFT JOIN LATERAL (
    SELECT state, size, position FROM layers_frame
    WHERE id = g.unit AND layer_id = g.demand_id OFFSET 0) frame ON true
WHERE g.ended_at IS NULL

-- name: attempts
-- By layer, the last chunks in dispatch order that succeeded, as `AttemptRow`; and the seconds
-- that each of the last dead ones took.
SELECT wanted.id, (
    SELECT json_agg(json_build_array(
        frame.position, frame.size,
        greatest(g.run_time, date_part('epoch', g.ended_at - g.granted_at)), g.millicores,
        g.host_id, CASE WHEN retries_used > 0 THEN {failed_seconds} ELSE 0 END,
        g.slot_id,
        CASE WHEN g.slot_id = g.id THEN (
            SELECT start_seconds FROM farm_sessions_slot WHERE id = g.id) END))::text
    FROM (SELECT id, layer_id, position, size, grant_id, retries_used FROM layers_frame
          WHERE layer_id = wanted.id AND state = 'succeeded'
          ORDER BY position DESC LIMIT %(most)s) frame,
        LATERAL (SELECT * FROM farm_sessions_grant WHERE id = frame.grant_id OFFSET 0) g
    WHERE g.cause = 'succeeded'), ARRAY(
    SELECT {failed_seconds} FROM layers_frame frame
    WHERE layer_id = wanted.id AND state = 'dead' ORDER BY position DESC LIMIT %(most)s)
FROM unnest(%(layers)s::bigint[]) AS wanted (id)

-- name: slot_starts
SELECT demand_id, avg(start_seconds) FROM farm_sessions_slot
WHERE ended_at IS NULL AND start_seconds > 0 GROUP BY 1

-- name: waits
-- Unmet dependencies, as `WaitRow`. `first` and `last` are the positions in the target that the
-- first and the last blocked chunks need, and NULL is all of it.
WITH unmet AS MATERIALIZED (
    SELECT d.* FROM farm_sessions_session session,
        LATERAL (SELECT * FROM layers_dependency WHERE job_id = session.id AND NOT met OFFSET 0) d
    WHERE session.status = 'running' AND (d.met_when <> 'done' OR NOT {is_met})
), reach AS (
    SELECT d.job_id, d.layer_id, d.on_job_id, d.on_layer_id, d.met_when, d.type,
           nullif(count(DISTINCT d.frame_id), 0) AS chunks, min(target.position) AS first,
           CASE WHEN count(target.position) = count(*) THEN max(target.position) END AS last,
           coalesce(bool_or(target.state = 'dead'), false) AS counts_dead
    FROM unmet d LEFT JOIN LATERAL (
        SELECT position, state FROM layers_frame WHERE id = d.on_frame_id OFFSET 0) target ON true
    WHERE d.type IN ('whole', 'any_frame') AND (
        d.frame_id IS NULL OR (SELECT state FROM layers_frame WHERE id = d.frame_id) = 'depend')
    GROUP BY 1, 2, 3, 4, 5, 6, d.frame_id IS NULL
    UNION ALL
    SELECT d.job_id, d.layer_id, d.on_job_id, d.on_layer_id, d.met_when, d.type, NULL,
           needed[1], CASE WHEN d.type = 'previous_frame' OR (
               SELECT count(DISTINCT range) > 1 FROM layers_layer
               WHERE id IN (d.layer_id, d.on_layer_id)) THEN needed[2] END, true
    FROM unmet d, LATERAL (SELECT ARRAY(
        SELECT (SELECT CASE WHEN count(target.id) = count(*)
                            THEN coalesce(max(target.position), -1) END
                FROM layers_edge edge LEFT JOIN LATERAL (
                    SELECT id, position FROM layers_frame WHERE id = edge.on_frame_id OFFSET 0
                ) target ON true
                WHERE edge.frame_id = blocked.id AND edge.dependency_id + 0 = d.id)
        FROM ((SELECT id FROM layers_frame WHERE layer_id = d.layer_id AND state = 'depend'
               ORDER BY position LIMIT 1)
              UNION ALL
              (SELECT id FROM layers_frame WHERE layer_id = d.layer_id AND state = 'depend'
               ORDER BY position DESC LIMIT 1)) blocked
        WHERE d.layer_id <> d.on_layer_id) OFFSET 0) ends (needed)
    WHERE d.type IN ('frame_by_frame', 'previous_frame')
)
SELECT job_id, layer_id, on_job_id, on_layer_id, met_when, type, chunks,
       CASE WHEN first IS NOT NULL THEN (
           SELECT count(*) FROM layers_frame
           WHERE layer_id = on_layer_id AND position <= first AND state = ANY (states)) END,
       CASE WHEN last IS NOT NULL THEN (
           SELECT count(*) FROM layers_frame
           WHERE layer_id = on_layer_id AND position <= last AND state = ANY (states)) END,
       counts_dead
FROM reach, LATERAL (SELECT ARRAY['waiting', 'depend', 'running']::varchar[]
                            || CASE WHEN counts_dead THEN 'dead'::varchar END) unfinished (states)
ORDER BY 1, 2, 3, 4, 5, 6, 7
