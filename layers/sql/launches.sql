-- A grant runs what its layer held when it was booked: the first revision made since, if any.

-- name: launches
SELECT f.id, f.frames, f.attempts, layer.name, layer.range,
       coalesce(old.command, layer.command)::text, coalesce(old.env, job.env)::text,
       CASE WHEN old.env IS NULL THEN layer.env ELSE '{}' END::text,
       coalesce(old.workdir, job.workdir), layer.outputs, layer.output_check, layer.log_rules::text,
       demand.timeout, demand.timeout_llu, job.fence, session.name, job.show, job.shot,
       owner.username, owner.id, session.confined, layer.progress_pattern,
       demand.threadable, demand.whole_host, demand.min_gpu_memory, demand.shell,
       layer.worker,
       -- With no frame left to book, the last in a slot's queue answers for the teardown.
       CASE WHEN layer.teardown IS NULL OR layer.waiting + layer.depend > 0 THEN layer.restart_after
            WHEN EXISTS (SELECT FROM farm_sessions_grant own
                         JOIN farm_sessions_grant behind ON behind.slot_id = own.slot_id
                         WHERE own.id = f.grant_id AND behind.ended_at IS NULL AND behind.id + 0 > own.id)
            THEN layer.restart_after ELSE 1 END,
       layer.setup::text, layer.teardown::text,
       CASE WHEN job.inputs_id IS NOT NULL
           THEN (SELECT digest FROM layers_manifest WHERE id = job.inputs_id) END,
       job.inputs_id IS NOT NULL AND coalesce((
           SELECT true FROM layers_dependency
           WHERE job_id = job.id AND (layer_id = layer.id OR layer_id IS NULL) LIMIT 1),
           layer.waived_depends <> '[]'),
       layer.openjd
FROM layers_frame f
JOIN layers_layer layer ON layer.id = f.layer_id
JOIN farm_sessions_demand demand ON demand.id = layer.id
JOIN layers_job job ON job.id = layer.job_id
JOIN farm_sessions_session session ON session.id = job.id
JOIN farm_access_user owner ON owner.id = session.user_id
LEFT JOIN LATERAL (
    SELECT command, env, workdir FROM layers_revision
    WHERE layer_id = layer.id AND last_grant >= f.grant_id AND command IS NOT NULL
    ORDER BY last_grant, id LIMIT 1
) old ON true
WHERE f.id = ANY(%(frames)s::bigint[])

-- name: started_with
SELECT attempt.id, f.frames,
       CASE WHEN old.id IS NULL THEN layer.command ELSE old.command END::text,
       coalesce(old.workdir, job.workdir), coalesce(old.env, job.env)::text,
       CASE WHEN old.env IS NULL THEN layer.env ELSE '{}' END::text
FROM (
    SELECT id, unit, coalesce(adopted_from_id, id) AS first FROM farm_sessions_grant
    WHERE id = ANY(%(grants)s::bigint[])
) attempt
JOIN layers_frame f ON f.id = attempt.unit
JOIN layers_layer layer ON layer.id = f.layer_id
JOIN layers_job job ON job.id = layer.job_id
LEFT JOIN LATERAL (
    SELECT id, command, env, workdir FROM layers_revision
    WHERE layer_id = layer.id AND last_grant >= attempt.first
    ORDER BY last_grant, id LIMIT 1
) old ON true
