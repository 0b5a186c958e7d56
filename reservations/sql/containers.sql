-- name: assigned
SELECT g.id, r.session_id, g.host_id, r.slice_memory, r.purpose, r.serves_session_id,
       r.serves_demand_id, r.thread_millicores, g.millicores, g.memory, g.gpus, g.gpu_memory,
       g.used_millicores, g.used_memory, g.used_gpus, g.used_gpu_memory
FROM reservations_reservation r JOIN farm_sessions_grant g ON g.id = r.grant_id
WHERE r.state = 'assigned' AND g.state <> 'removing'
ORDER BY r.session_id
