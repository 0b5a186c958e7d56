-- The statements of lifecycle/frame_changes.py.
-- The caller holds the lock of every job that these statements write to.

-- name: judge_frames
-- Sets waiting or depend on these frames and on those that wait for the `flipped` ones. Waiters
-- in other jobs, whose locks we do not hold, get a recheck instead.
WITH waiters AS (
    SELECT edge.frame_id, d.job_id, d.on_job_id
    FROM layers_edge edge JOIN layers_dependency d ON d.id = edge.dependency_id
    WHERE edge.on_frame_id = ANY(%(flipped)s::bigint[])
), told AS (
    INSERT INTO layers_recheck (job_id, on_job_id, frame_id)
    SELECT DISTINCT job_id, on_job_id, frame_id FROM waiters WHERE job_id <> on_job_id
), judged AS MATERIALIZED (
    SELECT f.id, f.state AS old,
           CASE WHEN f.left_killed OR f.awaits_stop OR coalesce(
               -- From the last, which is the likeliest to be unfinished.
               (SELECT true FROM layers_edge edge
                WHERE edge.frame_id = f.id
                  AND CASE WHEN edge.on_frame_id IS NULL
                           THEN NOT (SELECT met FROM layers_dependency WHERE id = edge.dependency_id)
                           ELSE (SELECT state FROM layers_frame WHERE id = edge.on_frame_id)
                                NOT IN ('succeeded', 'eaten') END
                ORDER BY edge.on_frame_id DESC LIMIT 1),
               (SELECT true FROM layers_dependency WHERE frame_id = f.id AND NOT met LIMIT 1)
           ) THEN 'depend' ELSE 'waiting' END AS new
    FROM (SELECT unnest(%(frames)s::bigint[]) AS id
          UNION SELECT frame_id FROM waiters WHERE job_id = on_job_id) wanted,
         -- OFFSET keeps this a look-up by key, whatever the statistics say of a new layer.
         LATERAL (SELECT id, state, left_killed, awaits_stop FROM layers_frame
                  WHERE id = wanted.id OFFSET 0) f
    WHERE f.state IN ('waiting', 'depend')
), moved AS (
    UPDATE layers_frame f SET state = judged.new, changed_at = statement_timestamp()
    FROM judged WHERE f.id = judged.id AND judged.new <> judged.old
    RETURNING f.layer_id, judged.old, judged.new, f.size
)
SELECT layer_id, old, new, count(*), sum(size) FROM moved GROUP BY layer_id, old, new

-- name: count_layers
-- Adds to the layers' counts, and brings their gates and their demands up to date.
WITH counted AS (
    UPDATE layers_layer layer
    SET waiting = layer.waiting + change.waiting, depend = layer.depend + change.depend,
        running = layer.running + change.running, succeeded = layer.succeeded + change.succeeded,
        dead = layer.dead + change.dead, eaten = layer.eaten + change.eaten,
        waiting_chunks = layer.waiting_chunks + change.waiting_chunks,
        depend_chunks = layer.depend_chunks + change.depend_chunks,
        gated = layer.skipped OR (layer.approval AND layer.approved_at IS NULL) OR coalesce((
            SELECT true FROM layers_dependency d
            WHERE d.job_id = layer.job_id AND (d.layer_id = layer.id OR d.layer_id IS NULL)
              AND NOT d.met AND d.frame_id IS NULL AND d.type IN ('whole', 'any_frame')
            LIMIT 1), false)
    FROM json_to_recordset(%(rows)s) AS change (
        id bigint, waiting int, depend int, running int, succeeded int, dead int, eaten int,
        waiting_chunks int, depend_chunks int)
    WHERE layer.id = change.id
    RETURNING layer.id, layer.job_id, CASE
        WHEN layer.gated OR layer.paused
          OR (SELECT state FROM layers_job WHERE id = layer.job_id) = 'killed' THEN 0
        ELSE layer.waiting_chunks END AS ready
), offered AS (
    UPDATE farm_sessions_demand demand SET waiting = counted.ready
    FROM counted WHERE demand.id = counted.id AND demand.waiting <> counted.ready
)
SELECT id, job_id, (SELECT has_gates FROM layers_job WHERE id = job_id) FROM counted

-- name: judge_dependencies
-- Flips those that are wrong, among the same job's dependencies on these layers and the outside
-- dependencies of these jobs. Returns the waiters that they hold back or release. An approval was
-- of finished frames, so it goes when they are no longer finished.
WITH flipped AS (
    UPDATE layers_dependency d SET met = NOT d.met
    WHERE ((d.on_layer_id = ANY(%(layers)s::bigint[]) AND d.job_id = d.on_job_id)
           OR (d.job_id = ANY(%(jobs)s::bigint[]) AND d.job_id <> d.on_job_id))
      AND d.met_when = 'done' AND d.met <> {is_met}
    RETURNING d.id, d.type, d.job_id, d.layer_id, d.frame_id, d.met
), withdrawn AS (
    UPDATE layers_layer layer SET approved_at = NULL FROM flipped
    WHERE NOT flipped.met AND layer.job_id = flipped.job_id AND layer.approved_at IS NOT NULL
      AND layer.id = coalesce(flipped.layer_id, layer.id)
)
-- Counting any layer of a job has its gates judged.
SELECT (SELECT min(id + 0) FROM layers_layer WHERE job_id = job.id), NULL::bigint
FROM layers_job job WHERE id = ANY(%(jobs)s::bigint[]) AND has_gates
UNION
SELECT layer_id, frame_id FROM flipped WHERE layer_id IS NOT NULL
UNION
SELECT layer.id, NULL FROM flipped JOIN layers_layer layer USING (job_id) WHERE layer_id IS NULL
UNION
-- An edge to no frame waits for the whole target layer.
SELECT flipped.layer_id, edge.frame_id FROM flipped, LATERAL (
    SELECT frame_id FROM layers_edge WHERE dependency_id = flipped.id AND on_frame_id IS NULL OFFSET 0
) edge
WHERE flipped.type = 'frame_by_frame'

-- name: count_jobs
-- Sums the layers into their jobs and settles each job's state. Jobs that wait on one are told if
-- its state changed or it is among the `advanced`.
WITH totals AS (
    SELECT job_id AS id,
           sum(CASE WHEN gated THEN 0 ELSE waiting END) AS waiting,
           sum(CASE WHEN skipped THEN 0 WHEN gated THEN depend + waiting ELSE depend END) AS depend,
           sum(running) AS running, sum(succeeded) AS succeeded, sum(dead) AS dead,
           sum(eaten) AS eaten
    FROM layers_layer WHERE job_id = ANY(%(jobs)s::bigint[]) GROUP BY job_id
), counted AS (
    UPDATE layers_job job
    SET waiting = totals.waiting, depend = totals.depend, running = totals.running,
        succeeded = totals.succeeded, dead = totals.dead, eaten = totals.eaten,
        state = {job_state}
    FROM totals WHERE job.id = totals.id
    RETURNING job.id, job.state, CASE job.state
        WHEN 'active' THEN 'running' WHEN 'succeeded' THEN 'successful' ELSE job.state END AS status
), turned AS (
    UPDATE farm_sessions_session session
    SET status = counted.status,
        ended_at = CASE WHEN counted.state <> 'active' THEN statement_timestamp() END
    FROM counted WHERE session.id = counted.id AND session.status <> counted.status
    RETURNING session.id, session.name, counted.state
), told AS (
    INSERT INTO layers_recheck (job_id, on_job_id)
    SELECT DISTINCT job_id, on_job_id FROM layers_dependency
    WHERE on_job_id = ANY(%(advanced)s::bigint[] || ARRAY(SELECT id FROM turned))
      AND job_id <> on_job_id
    RETURNING pg_notify('farm_cycle', '')
)
SELECT id, name, state, (
    SELECT sum((SELECT sum(size) FROM layers_frame
                WHERE layer_id = layer.id AND stale AND state IN ('running', 'succeeded')))::int
    FROM layers_layer layer WHERE layer.job_id = turned.id)
FROM turned

-- name: take_rechecks
WITH free AS (
    SELECT id FROM farm_sessions_session
    WHERE id = ANY(ARRAY(SELECT DISTINCT job_id FROM layers_recheck))
    FOR NO KEY UPDATE SKIP LOCKED
)
DELETE FROM layers_recheck WHERE job_id IN (SELECT id FROM free) RETURNING job_id, frame_id

-- name: take_own_rechecks
DELETE FROM layers_recheck WHERE job_id = %(job)s RETURNING job_id, frame_id
