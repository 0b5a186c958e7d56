-- Each statement returns one sentence for each difference that it finds.

-- name: counters
WITH request AS (
    SELECT request.*, demand.resource_type
    FROM farm_sessions_driverrequest request
    JOIN farm_sessions_demand demand ON demand.id = request.demand_id
), level AS (
    SELECT session_id, resource_type,
           sum(step) OVER (PARTITION BY session_id, resource_type ORDER BY at) AS requests
    FROM request, LATERAL (VALUES (requested_at, 1), (closed_at, -1)) AS change (at, step)
    WHERE at IS NOT NULL
), peak AS (
    SELECT session_id, resource_type, max(requests) AS requests FROM level GROUP BY 1, 2
), actual AS (
    SELECT session_id, resource_type, ARRAY[
        count(*) FILTER (WHERE state IN ('pending', 'granted', 'revoked')),
        count(*) FILTER (WHERE state = 'pending'),
        count(*) FILTER (WHERE state = 'granted'),
        peak.requests,
        count(grant_id) - count(revoked_at),
        count(revoked_at)] AS counts
    FROM request JOIN peak USING (session_id, resource_type)
    GROUP BY session_id, resource_type, peak.requests
), stored AS (
    SELECT session_id, resource_type,
           ARRAY[requests, pending, granted, max_concurrent, fulfilled, revoked] AS counts
    FROM farm_sessions_requestcounters
)
SELECT concat('Session ', session_id, ' stores its ', resource_type, ' counters as ', stored.counts,
              ' but its requests give ', actual.counts, '.')
FROM stored FULL JOIN actual USING (session_id, resource_type)
WHERE stored.counts IS DISTINCT FROM actual.counts

-- name: request_states
SELECT concat('Request ', request.number, ' of session ', session.id, ' is ', request.state,
              ', but its session is ', session.status, ', its grant is ', coalesce(g.state, 'missing'),
              ' and it waits for ', demand.waiting, '.')
FROM farm_sessions_driverrequest request
JOIN farm_sessions_demand demand ON demand.id = request.demand_id
JOIN farm_sessions_session session ON session.id = request.session_id
LEFT JOIN farm_sessions_grant g ON g.id = request.grant_id
WHERE demand.waiting <> (request.state = 'pending')::int
   OR (request.state = 'granted' AND coalesce(g.state, 'ended') = 'ended')
   OR (request.state <> 'granted' AND g.state IN ('adding', 'existing'))
   OR (request.closed_at IS NULL AND session.status <> 'running')
