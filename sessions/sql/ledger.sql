-- Lock order everywhere: sessions by id, then their demands and grants, then hosts.

-- name: lock_sessions
SELECT id FROM farm_sessions_session WHERE id = ANY(%(ids)s::bigint[])
ORDER BY id FOR NO KEY UPDATE

-- name: lock_free_sessions
SELECT id FROM farm_sessions_session WHERE id = ANY(%(ids)s::bigint[])
FOR NO KEY UPDATE SKIP LOCKED

-- name: start
WITH started AS (
    INSERT INTO farm_sessions_grant (
        uuid, session_id, demand_id, unit, host_id, parent_id, adopted_from_id,
        millicores, memory, gpus, gpu_memory, state, process, granted_at)
    SELECT uuid, session_id, demand_id, unit, host_id, parent_id, adopted_from_id,
           millicores, memory, gpus, gpu_memory, 'adding', process, statement_timestamp()
    FROM json_to_recordset(%(rows)s) AS new (
        uuid uuid, session_id bigint, demand_id bigint, unit bigint, host_id bigint,
        parent_id bigint, adopted_from_id bigint, millicores int, memory bigint, gpus int,
        gpu_memory bigint, process text)
    RETURNING id, uuid, session_id, demand_id, unit, host_id, parent_id,
              millicores, memory, gpus, gpu_memory
), seats AS (
    INSERT INTO farm_sessions_seat (grant_id, limit_id, host_id)
    SELECT started.id, link.limit_id, started.host_id
    FROM started JOIN farm_sessions_demand_limits link USING (demand_id)
), demands AS (
    UPDATE farm_sessions_demand demand
    SET granted = demand.granted + total.grants,
        used_millicores = demand.used_millicores + total.millicores
    FROM (SELECT demand_id, count(*) AS grants, sum(millicores) AS millicores
          FROM started GROUP BY demand_id) total
    WHERE demand.id = total.demand_id
    RETURNING demand.id, demand.kind
), hosts AS (
    UPDATE farm_sessions_host host
    SET used_millicores = used_millicores + total.millicores, used_memory = used_memory + total.memory,
        used_gpus = used_gpus + total.gpus, used_gpu_memory = used_gpu_memory + total.gpu_memory
    FROM (SELECT host_id, sum(millicores) AS millicores, sum(memory)::bigint AS memory,
                 sum(gpus) AS gpus, sum(gpu_memory)::bigint AS gpu_memory
          FROM started WHERE parent_id IS NULL GROUP BY host_id) total
    WHERE host.id = total.host_id
)
SELECT started.id, uuid::text, kind, session_id, demand_id, unit, host_id, millicores, memory, gpus
FROM started JOIN demands ON demands.id = started.demand_id

-- name: end
-- The one way that a grant ends. A kill by hand decides the cause; another stop does so unless
-- the process had already ended by itself.
WITH ended AS (
    UPDATE farm_sessions_grant g
    SET state = 'ended',
        ended_at = greatest(news.at, g.started_at, g.granted_at),
        -- A slot's later grants have its room only while they run, and not while they are queued.
        (granted_at, started_at) = (
            SELECT since, coalesce(g.started_at, CASE WHEN ran_from IS NOT NULL
                                                      THEN greatest(since, ran_from) END)
            FROM (SELECT news.at - make_interval(secs => news.run_time) AS ran_from) run,
                 LATERAL (SELECT CASE
                     WHEN g.slot_id <> g.id AND (g.queued OR ran_from IS NOT NULL)
                     THEN least(g.started_at, ran_from, news.at) ELSE g.granted_at END AS since) held),
        (millicores, memory, gpus, gpu_memory) = (
            SELECT millicores, memory, gpus, gpu_memory FROM farm_sessions_slot
            WHERE g.queued AND id = g.slot_id
            UNION ALL SELECT g.millicores, g.memory, g.gpus, g.gpu_memory WHERE NOT g.queued),
        queued = false,
        (cause, diagnostic) = (
            SELECT CASE WHEN stopped THEN g.cause ELSE news.cause END,
                   CASE WHEN stopped THEN g.diagnostic ELSE coalesce(news.diagnostic, '') END
            FROM (SELECT g.state = 'removing' AND (
                g.cause = 'killed' OR news.cause = ANY(%(interruptions)s::text[])
            ) AS stopped) stop),
        error_line = coalesce(news.error_line, ''),
        exit_code = news.exit_code,
        peak_memory = news.peak_memory,
        run_time = news.run_time,
        outputs = news.outputs,
        denied = news.back_off IS NOT NULL,
        stray = CASE WHEN news.unheard AND g.process <> 'none' THEN 'unheard' ELSE '' END
    FROM json_to_recordset(%(rows)s) AS news (
        id bigint, at timestamptz, cause text, diagnostic text, error_line text, exit_code bigint,
        peak_memory bigint, run_time float, outputs jsonb, back_off float, unheard boolean)
    WHERE g.id = news.id AND g.state <> 'ended'
    RETURNING g.id, g.session_id, g.demand_id, g.unit, g.host_id, g.parent_id, g.millicores,
              g.memory, g.gpus, g.gpu_memory, g.cause, g.peak_memory, news.back_off, g.slot_id,
              g.run_time,
              greatest(g.run_time, date_part('epoch', g.ended_at - g.granted_at)) AS seconds
), uncounted AS (
    INSERT INTO farm_sessions_uncountedgrant SELECT id FROM ended
), seats AS (
    DELETE FROM farm_sessions_seat
    WHERE grant_id = ANY(ARRAY(SELECT id FROM ended WHERE slot_id IS NULL))
), demands AS (
    UPDATE farm_sessions_demand demand
    SET granted = demand.granted - total.grants,
        used_millicores = demand.used_millicores - total.millicores,
        short = coalesce(total.short, false)
    FROM (SELECT demand_id, count(*) AS grants, sum(millicores * (slot_id IS NULL)::int) AS millicores,
                 every(cause = 'succeeded') AND avg(run_time) < %(short)s AS short
          FROM ended GROUP BY demand_id) total
    WHERE demand.id = total.demand_id
    RETURNING demand.id, demand.kind
), hosts AS (
    UPDATE farm_sessions_host host
    SET used_millicores = used_millicores - total.millicores, used_memory = used_memory - total.memory,
        used_gpus = used_gpus - total.gpus, used_gpu_memory = used_gpu_memory - total.gpu_memory
    FROM (SELECT host_id, sum(millicores) AS millicores, sum(memory)::bigint AS memory,
                 sum(gpus) AS gpus, sum(gpu_memory)::bigint AS gpu_memory
          FROM ended WHERE parent_id IS NULL AND slot_id IS NULL GROUP BY host_id) total
    WHERE host.id = total.host_id
)
SELECT ended.id, kind, session_id, demand_id, unit, host_id, memory, cause, peak_memory, back_off,
       seconds, millicores, parent_id, gpus, gpu_memory, slot_id
FROM ended JOIN demands ON demands.id = ended.demand_id

-- name: use_parents
-- Apart from `end`, since one statement cannot both end a parent and change its use.
UPDATE farm_sessions_grant parent
SET used_millicores = used_millicores + change.millicores, used_memory = used_memory + change.memory,
    used_gpus = used_gpus + change.gpus, used_gpu_memory = used_gpu_memory + change.gpu_memory
FROM json_to_recordset(%(rows)s) AS change (
    id bigint, millicores int, memory bigint, gpus int, gpu_memory bigint)
WHERE parent.id = change.id

-- name: acknowledge
-- No index mentions these columns, so the update can stay on its page.
UPDATE farm_sessions_grant g
SET state = CASE WHEN g.state = 'adding' THEN 'existing' ELSE g.state END,
    process = CASE WHEN news.running THEN 'running' ELSE g.process END,
    started_at = coalesce(g.started_at, greatest(news.at, g.granted_at))
FROM json_to_recordset(%(rows)s) AS news (id bigint, at timestamptz, running boolean)
WHERE g.id = news.id AND g.state <> 'ended'
RETURNING g.id

-- name: stop
-- No agent need confirm the end of a grant that holds neither a process nor other grants.
WITH stopping AS (
    UPDATE farm_sessions_grant
    SET state = 'removing', cause = %(cause)s, diagnostic = %(reason)s
    WHERE id = ANY(%(ids)s::bigint[]) AND state <> 'ended' AND cause NOT IN ('killed', %(cause)s)
    RETURNING id, session_id, host_id, process, used_millicores, used_memory
), confirmed AS (
    INSERT INTO farm_sessions_report (grant_id, session_id, kind, result, received_at)
    SELECT id, session_id, 'ended', '{"cause": "killed"}', statement_timestamp()
    FROM stopping WHERE process = 'none' AND used_millicores = 0 AND used_memory = 0
)
SELECT session_id, host_id FROM stopping
