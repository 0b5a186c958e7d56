-- What the planner's views are made of, for `snapshot.sql` and `changes.sql`.

-- name: demand_row
json_build_array(
    id, session_id, kind, waiting, granted, used_millicores, threadable, max_millicores,
    max_gpus, dispatch_order, extract(epoch FROM start_after), tags, preferred_hosts,
    excluded_hosts, named_host, whole_host, lent, driver, resource_type, shunned_hosts,
    (SELECT confined FROM farm_sessions_session WHERE id = session_id),
    short_lived_hosts, shell, capabilities, max_per_host, short, landmarks,
    min_millicores, min_memory, min_gpus, min_gpu_memory)

-- name: session_row
json_build_array(
    id, pool_id, name, kind, priority, extract(epoch FROM started_at),
    extract(epoch FROM deadline), no_preempt, paused, status <> 'running', max_millicores,
    inside_id)

-- name: host_row
json_build_array(
    id, name, tags || found_tags, rack, admins_only, state, quarantine_reason <> '', draining, locked,
    in_working_hours, platform, capabilities, cached, millicores, memory, gpus, gpu_memory,
    used_millicores, used_memory, used_gpus, used_gpu_memory)

-- name: demand_limits
ARRAY(SELECT limit_id FROM farm_sessions_demand_limits WHERE demand_id = demand.id)::text

-- name: inside_over
CASE WHEN inside_id IS NULL THEN '' ELSE coalesce((
    SELECT 'over' FROM farm_sessions_session WHERE id = session.inside_id AND status <> 'running'
), '') END

-- name: presence
CASE WHEN presence.connection IS NULL OR presence.seen_at
         <= (SELECT statement_timestamp() - make_interval(secs => %(silence)s)) THEN 'silent'
     WHEN presence.trouble <> ''
         THEN 'trouble:' || encode(convert_to(presence.trouble, 'UTF8'), 'hex')
     WHEN presence.in_use <> '' THEN 'in_use'
     ELSE '' END

-- name: demand_is_active
waiting > 0 OR granted > 0 OR used_millicores > 0

-- name: host_counts
host.state <> 'left' OR host.used_millicores > 0 OR host.used_memory > 0

-- name: pools
SELECT json_agg(json_build_array(
    id, name, weight, min_millicores, max_millicores, priority, mode, preemptable,
    budget IS NOT NULL, coalesce(budget = 0 OR budget_spent_until > statement_timestamp(), false)
))::text FROM farm_sessions_pool

-- name: removals
SELECT json_agg(json_build_array(
    session_id, host_id, cause = 'preempted', millicores, memory, gpus, gpu_memory
))::text FROM farm_sessions_grant
WHERE ended_at IS NULL AND cause <> '' AND parent_id IS NULL

-- name: limit_row
SELECT json_build_array(
    cap.id, cap.name, greatest(cap.maximum - cap.held_back, 0), cap.per = 'host', count(*),
    array_agg(host_id) FILTER (WHERE cap.per = 'host'))
FROM farm_sessions_seat WHERE limit_id = cap.id
