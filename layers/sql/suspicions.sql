-- The caller holds the lock of every job that these statements write to.

-- name: failed
INSERT INTO layers_suspicion AS old (layer_id, host_id, frames, first_grant, began_at, failed_at)
SELECT layer_id, host_id, (array_agg(frame_id))[:20], min(grant_id),
       statement_timestamp(), statement_timestamp()
FROM unnest(%(layers)s::bigint[], %(hosts)s::bigint[], %(frames)s::bigint[], %(grants)s::bigint[])
     AS failure (layer_id, host_id, frame_id, grant_id)
GROUP BY layer_id, host_id
ON CONFLICT (layer_id, host_id) DO UPDATE
SET frames = CASE WHEN cardinality(old.frames) >= 20 THEN old.frames
                  ELSE ARRAY(SELECT DISTINCT unnest(old.frames || excluded.frames)) END,
    first_grant = CASE WHEN old.owed THEN least(old.first_grant, excluded.first_grant)
                       ELSE excluded.first_grant END,
    began_at = CASE WHEN old.frames = '{}' THEN excluded.began_at ELSE old.began_at END,
    failed_at = excluded.failed_at, owed = true

-- name: suspicions_of
SELECT id FROM layers_suspicion
WHERE (layer_id, host_id) IN (SELECT * FROM unnest(%(layers)s::bigint[], %(hosts)s::bigint[]))

-- name: failed_elsewhere_too
-- A frame that fails on a second host too was not the first host's fault alone.
UPDATE layers_suspicion s SET outlasted = false, avoided = false
WHERE layer_id = ANY(%(layers)s::bigint[]) AND outlasted AND NOT others_succeed AND EXISTS (
    SELECT FROM unnest(%(hosts)s::bigint[], %(frames)s::bigint[]) AS failure (host_id, frame_id)
    WHERE failure.host_id <> s.host_id AND frame_id = ANY(s.frames))

-- name: succeeded
-- Clears the hosts that succeeded, and counts against the others.
WITH success AS (
    SELECT * FROM unnest(%(layers)s::bigint[], %(hosts)s::bigint[], %(frames)s::bigint[])
        AS success (layer_id, host_id, frame_id)
), own AS (
    SELECT id, EXISTS (SELECT FROM layers_frame
                       WHERE layer_id = s.layer_id AND state = 'waiting' AND retries_used > 0) AS kept
    FROM layers_suspicion s WHERE (layer_id, host_id) IN (SELECT layer_id, host_id FROM success)
), deleted AS (
    DELETE FROM layers_suspicion WHERE id IN (SELECT id FROM own WHERE NOT kept)
), emptied AS (
    -- The layer must go on shunning a host, or the planner would not ask about its retries.
    UPDATE layers_suspicion
    SET frames = '{}', others_succeed = false, outlasted = false, proven = 0, avoided = false,
        owed = false
    WHERE id IN (SELECT id FROM own WHERE kept)
)
UPDATE layers_suspicion
SET others_succeed = true, proven = proven + (SELECT count(*) FROM success WHERE frame_id = ANY(frames))
WHERE layer_id = ANY(%(layers)s::bigint[]) AND id NOT IN (SELECT id FROM own) AND frames <> '{}'
  AND (NOT others_succeed OR frames && %(frames)s::bigint[])

-- name: update_demands
-- Tells the planner which hosts to try last, and which not at all.
UPDATE farm_sessions_demand demand
SET (shunned_hosts, excluded_hosts) = (
    SELECT coalesce((array_agg(host.name ORDER BY began_at))[:50], '{}'),
           coalesce(array_agg(host.name) FILTER (WHERE avoided), '{}')
    FROM layers_suspicion JOIN farm_sessions_host host ON host.id = host_id
    WHERE layer_id = demand.id)
WHERE id = ANY(%(layers)s::bigint[])

-- name: failures
-- For each layer: its waiting retries, the first of them with the hosts that failed each, and the
-- hosts that rest. Adding 0 keeps the search for a frame's last grants off the primary key.
SELECT layer.id,
       (SELECT count(*) FROM layers_frame
        WHERE layer_id = layer.id AND state = 'waiting' AND retries_used > 0),
       (SELECT json_agg(json_build_array(f.id, ARRAY(
            SELECT host_id FROM farm_sessions_grant
            WHERE demand_id = layer.id AND unit = f.id AND cause = ANY(%(causes)s) AND NOT denied
            ORDER BY id + 0 DESC LIMIT f.retries_used)) ORDER BY f.position)
        FROM (SELECT id, position, retries_used FROM layers_frame
              WHERE layer_id = layer.id AND state = 'waiting' AND retries_used > 0
              ORDER BY position LIMIT %(most)s) f),
       ARRAY(SELECT host_id FROM layers_suspicion
             WHERE layer_id = layer.id AND cardinality(frames) >= %(frames)s
               AND failed_at > statement_timestamp() - %(rest)s
             ORDER BY began_at LIMIT %(suspects)s)
FROM unnest(%(layers)s::bigint[]) AS layer (id)

-- name: failed_on_one_host
-- Counting the attempt that has just ended, which `retries_used` does not include yet.
SELECT f.id FROM layers_frame f
WHERE f.id = ANY(%(frames)s::bigint[]) AND 1 = (
    SELECT count(DISTINCT host_id) FROM (
        SELECT host_id FROM farm_sessions_grant
        WHERE demand_id = f.layer_id AND unit = f.id AND cause = ANY(%(causes)s) AND NOT denied
        ORDER BY id + 0 DESC LIMIT f.retries_used + 1) latest)

-- name: due
-- Suspicions to forget, those newly outlasted, and those whose layers must now avoid their hosts.
-- Without `layers`, of the whole farm.
WITH judged AS MATERIALIZED (
    SELECT s.id, s.layer_id, s.failed_at < statement_timestamp() - %(forget_after)s AS old,
           s.owed AND (s.avoided OR s.proven >= %(proven)s
                       OR ((s.others_succeed OR s.outlasted) AND cardinality(s.frames) >= %(frames)s)
                       OR (SELECT quarantine_reason <> '' FROM farm_sessions_host WHERE id = s.host_id)
           ) AS guilty,
           CASE
               WHEN NOT s.owed OR s.outlasted OR s.others_succeed THEN false
               WHEN s.failed_at < statement_timestamp() - %(rest)s THEN false
               WHEN count(*) FILTER (WHERE s.owed AND s.failed_at > statement_timestamp() - %(rest)s)
                    OVER (PARTITION BY s.layer_id) > %(suspects)s THEN false
               WHEN EXISTS (SELECT FROM layers_suspicion other
                            WHERE other.layer_id = s.layer_id AND other.id <> s.id
                              AND other.frames && s.frames) THEN false
               ELSE (
                   -- Only other hosts have an attempt that has run far longer than its failures.
                   SELECT NOT EXISTS (
                       SELECT FROM farm_sessions_grant
                       WHERE host_id = s.host_id AND ended_at IS NULL AND demand_id = s.layer_id
                         AND started_at < long_ago
                   ) AND EXISTS (
                       SELECT FROM farm_sessions_grant g
                       WHERE g.demand_id = s.layer_id AND g.ended_at IS NULL AND g.started_at < long_ago
                         AND (cardinality(s.frames) >= %(frames)s OR g.unit = ANY(s.frames))
                         AND EXISTS (SELECT FROM farm_sessions_presence
                                     WHERE host_id = g.host_id AND connection IS NOT NULL)
                         AND NOT EXISTS (SELECT FROM layers_suspicion
                                         WHERE layer_id = s.layer_id AND host_id = g.host_id
                                           AND frames <> '{}'))
                   FROM (SELECT statement_timestamp() - greatest(
                                    %(outlast)s, %(times)s * max(ended_at - granted_at)) AS long_ago
                         FROM farm_sessions_grant
                         WHERE demand_id = s.layer_id AND unit = ANY(s.frames) AND host_id = s.host_id
                   ) failures)
           END AS outlasted
    FROM layers_suspicion s
    WHERE %(layers)s::bigint[] = '{}' OR s.layer_id = ANY(%(layers)s::bigint[])
)
SELECT judged.id, (SELECT job_id FROM layers_layer WHERE id = layer_id), old, outlasted, guilty
FROM judged WHERE old OR outlasted OR guilty
LIMIT 200

-- name: refund
-- One retry for each failure; a frame that died of them lives again. Returns the old state.
WITH burned AS (
    SELECT unit, count(*) AS failures FROM farm_sessions_grant
    WHERE demand_id = %(layer)s AND host_id = %(host)s AND id >= %(first_grant)s
      AND ended_at IS NOT NULL AND cause = ANY(%(causes)s) AND NOT denied
    GROUP BY unit
), before AS (
    SELECT id, state, failures FROM burned JOIN layers_frame ON id = unit
    WHERE state NOT IN ('succeeded', 'eaten')
)
UPDATE layers_frame f
SET retries_used = greatest(0, retries_used + (before.state = 'dead')::int - before.failures),
    state = CASE before.state WHEN 'dead' THEN 'waiting' ELSE before.state END,
    changed_at = statement_timestamp()
FROM before WHERE f.id = before.id
RETURNING f.id, before.state, f.size

-- name: guilty_hosts
-- Only what a host failed since its last success of any kind counts against it.
WITH suspect AS MATERIALIZED (
    SELECT s.host_id, min(s.began_at) AS since
    FROM layers_suspicion s JOIN farm_sessions_host host ON host.id = s.host_id
    WHERE s.proven > 0 AND host.quarantine_reason = ''
    GROUP BY s.host_id
    HAVING sum(s.proven) >= %(proven)s AND count(*) >= %(jobs)s
), record AS MATERIALIZED (
    SELECT host_id, coalesce((
        SELECT ended_at FROM farm_sessions_grant
        WHERE ended_at > suspect.since AND host_id = suspect.host_id AND cause = 'succeeded'
        ORDER BY ended_at DESC LIMIT 1), '-infinity') AS succeeded_at
    FROM suspect
)
SELECT host_id, sum(s.proven), count(DISTINCT layer.job_id)
FROM record JOIN layers_suspicion s USING (host_id) JOIN layers_layer layer ON layer.id = s.layer_id
WHERE s.proven > 0 AND s.began_at > record.succeeded_at
  AND s.began_at > coalesce((SELECT max(at) FROM farm_sessions_event
                             WHERE host_id = s.host_id AND kind = 'host_quarantined'), '-infinity')
GROUP BY host_id
HAVING sum(s.proven) >= %(proven)s AND count(DISTINCT layer.job_id) >= %(jobs)s
