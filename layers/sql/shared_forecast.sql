-- The one row of layers_shared_forecast, and what tells whether it still holds.

-- name: stamp
-- Changes with whatever makes a forecast jump: anything that a person does, a host that opens or
-- closes, a layer that ends or has a dead frame, and a layer's 1st, 2nd, 4th... timed frame.
-- The newest rows are summed, because they may commit out of order.
SELECT extract(epoch FROM statement_timestamp())::float8, concat_ws(' ',
    (SELECT sum(id) FROM (SELECT id FROM farm_access_auditentry ORDER BY id DESC LIMIT 1000) newest),
    (SELECT sum(id) FROM (SELECT id, ended_at FROM layers_command ORDER BY id DESC LIMIT 1000) newest
     WHERE ended_at IS NOT NULL),
    (SELECT sum(hashtext(concat_ws(',', host.id, host.state, {presence}, host.millicores, host.memory,
                                   host.quarantine_reason, host.in_working_hours)))
     FROM farm_sessions_host host
     LEFT JOIN farm_sessions_presence presence ON presence.host_id = host.id
     WHERE {host_counts}),
    (SELECT sum(hashint8(layer.id * 1024 + floor(ln(layer.timed * 2 + 1) / ln(2))::int * 4
                         + (layer.dead > 0)::int * 2 + session.paused::int))
     FROM farm_sessions_session session,
         LATERAL (SELECT id, timed, dead FROM layers_layer
                  WHERE job_id = session.id AND waiting + depend + running + dead > 0 OFFSET 0) layer
     WHERE session.status = 'running'))

-- name: load
-- The body is left out for a reader that has it already.
SELECT CASE WHEN read_at <> %(known)s THEN body END FROM layers_shared_forecast

-- name: store
INSERT INTO layers_shared_forecast AS kept (read_at, body) VALUES (%(read_at)s, %(body)s)
ON CONFLICT (only_row) DO UPDATE SET read_at = excluded.read_at, body = excluded.body
WHERE kept.read_at < excluded.read_at OR kept.read_at > extract(epoch FROM statement_timestamp())
