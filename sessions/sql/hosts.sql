-- name: working_hours
-- One row for all the hosts that keep the same hours.
SELECT DISTINCT working_hours, in_working_hours FROM farm_sessions_host WHERE working_hours <> ''

-- name: turn_working_hours
UPDATE farm_sessions_host SET in_working_hours = NOT in_working_hours
WHERE working_hours = ANY(CASE WHEN in_working_hours
    THEN %(ended)s::text[] ELSE %(begun)s::text[] END)
RETURNING id

-- name: overstaying_grants
-- A drain's deadline stops all work; working hours spare what was promised its room.
SELECT g.id, g.session_id, host.overdue
FROM (
    SELECT id, in_working_hours, coalesce(draining AND drain_by <= %(now)s, false) AS overdue
    FROM farm_sessions_host WHERE used_millicores > 0 OR used_memory > 0
) host
JOIN farm_sessions_grant g ON g.host_id = host.id AND g.ended_at IS NULL
JOIN farm_sessions_session session ON session.id = g.session_id
WHERE (host.overdue OR host.in_working_hours)
  AND g.state <> 'removing' AND session.kind <> 'reservation'
  AND (host.overdue OR (g.parent_id IS NULL AND NOT session.no_preempt))

-- name: finish_drains
UPDATE farm_sessions_host SET draining = false, drain_by = NULL, locked = true
WHERE draining AND used_millicores = 0 AND used_memory = 0
RETURNING id, name
