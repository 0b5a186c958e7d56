-- name: silent
SELECT driver.session_id, driver.timeout
FROM farm_sessions_session session
JOIN farm_sessions_driversession driver ON driver.session_id = session.id
WHERE session.status = 'running'
  AND driver.seen_at < %(now)s - make_interval(secs => driver.timeout)

-- name: being_revoked
-- Requests whose grants have been told to stop, and whose drivers do not know yet.
SELECT request.demand_id, request.session_id
FROM farm_sessions_grant g
JOIN farm_sessions_driverrequest request ON request.demand_id = g.demand_id
WHERE g.ended_at IS NULL AND g.cause <> ''
  AND request.state = 'granted'
