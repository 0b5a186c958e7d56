-- Each statement returns one sentence for each difference that it finds.

-- name: states
SELECT concat('Reservation ', r.session_id, ' is ', r.state, ', but its session is ', s.status,
              ' with ', d.waiting, ' waiting and ', d.granted, ' granted.')
FROM reservations_reservation r
JOIN farm_sessions_session s ON s.id = r.session_id
JOIN farm_sessions_demand d ON d.id = r.demand_id
WHERE NOT CASE r.state
    WHEN 'completed' THEN d.waiting = 0
    WHEN 'assigned' THEN s.status = 'running' AND d.waiting = 0 AND d.granted = 1
    ELSE s.status = 'running' AND d.waiting <= 1 AND d.granted = 0 END

-- name: grants
SELECT concat('Reservation ', r.session_id, ' does not name its live grant ', g.id, '.')
FROM reservations_reservation r
JOIN farm_sessions_grant g ON g.demand_id = r.demand_id AND g.ended_at IS NULL
WHERE r.grant_id IS DISTINCT FROM g.id

-- name: slice_sizes
SELECT concat('Grant ', g.id, ' is not the size of a slice of reservation ', r.session_id, '.')
FROM reservations_reservation r
JOIN farm_sessions_grant g ON g.parent_id = r.grant_id AND g.ended_at IS NULL
WHERE g.memory <> r.slice_memory

-- name: holders_without_grants
SELECT concat('The slice of ', slice.holder, ' has no live grant in reservation ', r.session_id, '.')
FROM reservations_slice slice JOIN reservations_reservation r ON r.session_id = slice.reservation_id
WHERE NOT EXISTS (
    SELECT FROM farm_sessions_grant
    WHERE id = slice.grant_id AND unit = slice.id AND parent_id = r.grant_id AND ended_at IS NULL)

-- name: grants_without_holders
SELECT concat('Grant ', g.id, ' is a slice that nobody holds.')
FROM farm_sessions_grant g JOIN farm_sessions_demand d ON d.id = g.demand_id
WHERE g.ended_at IS NULL AND d.kind = 'slice'
  AND NOT EXISTS (SELECT FROM reservations_slice WHERE id = g.unit AND grant_id = g.id)
