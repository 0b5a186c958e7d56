-- Reads only. Each statement grows with the layers that ask, never with the farm's history.

-- name: shapes
SELECT layer.id, like_command, like_shot, like_similar, measured,
       greatest(layer.waiting + depend + running + succeeded + dead + eaten, 1)::float
           / greatest(chunk_count, 1),
       demand.min_millicores,
       CASE WHEN demand.threadable OR demand.whole_host THEN demand.max_millicores
            ELSE demand.min_millicores END
FROM unnest(%(layers)s::bigint[]) AS wanted (id),
    LATERAL (SELECT * FROM layers_layer WHERE id = wanted.id OFFSET 0) layer,
    LATERAL (SELECT * FROM farm_sessions_demand WHERE id = wanted.id OFFSET 0) demand

-- name: like_layers
-- A looser likeness is looked up only if the closer ones find nothing. With = in place of BETWEEN,
-- PostgreSQL may walk all layers backwards by id, in the hope of an early match.
SELECT asker, closest.tier, layer.id, layer.name, session.id, session.name, session.user_id,
       layer.chunk_count,
       layer.waiting + layer.depend + layer.running + layer.succeeded + layer.dead + layer.eaten,
       layer.timed, layer.run_seconds, layer.run_seconds_squared, layer.millicore_seconds,
       layer.peak_memory, layer.starved_memory
FROM json_to_recordset(%(askers)s) AS asking (
        asker int, but_layer bigint, like_command bigint, like_shot bigint, like_similar bigint),
    LATERAL (
        SELECT * FROM (
            (SELECT 0 AS tier, ARRAY(
                SELECT id FROM layers_layer
                WHERE like_command BETWEEN asking.like_command AND asking.like_command
                  AND {is_like_work}
                ORDER BY like_command DESC, id DESC LIMIT %(most)s) AS ids OFFSET 0)
            UNION ALL
            (SELECT 1, ARRAY(
                SELECT id FROM layers_layer
                WHERE like_shot BETWEEN asking.like_shot AND asking.like_shot
                  AND {is_like_work}
                ORDER BY like_shot DESC, id DESC LIMIT %(most)s) OFFSET 0)
            UNION ALL
            (SELECT 2, ARRAY(
                SELECT id FROM layers_layer
                WHERE like_similar BETWEEN asking.like_similar AND asking.like_similar
                  AND {is_like_work}
                ORDER BY like_similar DESC, id DESC LIMIT %(most)s) OFFSET 0)
        ) tiers WHERE ids <> '{}' LIMIT 1
    ) closest,
    unnest(closest.ids) AS found (id),
    LATERAL (SELECT * FROM layers_layer WHERE id = found.id OFFSET 0) layer,
    LATERAL (SELECT * FROM farm_sessions_session WHERE id = layer.job_id OFFSET 0) session
ORDER BY asker, layer.id DESC
