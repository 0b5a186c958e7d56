-- Expressions that both the live statements and `farm check` use.

-- name: is_met
-- Of the dependency `d`: the one meaning of "done", at every level. lifecycle/gates.py judges the others.
CASE
    WHEN d.on_frame_id IS NOT NULL THEN
        (SELECT state IN ('succeeded', 'eaten') FROM layers_frame WHERE id = d.on_frame_id)
    WHEN d.on_layer_id IS NOT NULL THEN
        (SELECT CASE WHEN d.type = 'any_frame' THEN succeeded + eaten > 0
                     ELSE waiting + depend + running + dead = 0 END
         FROM layers_layer WHERE id = d.on_layer_id)
    ELSE (SELECT state = 'succeeded' FROM layers_job WHERE id = d.on_job_id)
END

-- name: job_state
-- Of `job`, given its frames' `totals`. While it waits on an active job, more may yet run. A killed
-- job of which only some frames were retried is killed again once those have ended.
CASE
    WHEN job.state = 'killed' THEN 'killed'
    WHEN totals.waiting + totals.running > 0 THEN 'active'
    WHEN totals.depend + totals.dead = 0 THEN 'succeeded'
    WHEN totals.depend > 0 AND EXISTS (
        SELECT FROM layers_dependency d JOIN layers_job other ON other.id = d.on_job_id
        WHERE d.job_id = job.id AND other.id <> job.id AND NOT d.met
          AND (other.state = 'active' OR (d.met_when <> 'done' AND other.running > 0))
          AND NOT EXISTS (SELECT FROM layers_layer WHERE id = d.layer_id AND skipped)
    ) THEN 'active'
    WHEN job.has_gates AND EXISTS (
        SELECT FROM layers_layer own WHERE own.job_id = job.id AND own.asked_at IS NOT NULL
    ) THEN 'active'
    WHEN totals.depend > 0 AND EXISTS (
        SELECT FROM layers_layer own WHERE own.job_id = job.id AND (
            SELECT true FROM layers_frame WHERE layer_id = own.id AND awaits_stop LIMIT 1)
    ) THEN 'active'
    WHEN totals.depend > 0 AND EXISTS (
        SELECT FROM layers_layer own WHERE own.job_id = job.id AND (
            SELECT true FROM layers_frame
            WHERE layer_id = own.id AND left_killed AND state = 'depend' LIMIT 1)
    ) THEN 'killed'
    WHEN totals.dead = 0 THEN 'active'
    ELSE 'failed'
END

-- name: is_like_work
-- Of a like layer: it has measured what is wanted, and is not the one that asks.
measured AND id <> asking.but_layer
AND CASE WHEN %(for_time)s THEN timed > 0 ELSE peak_memory + starved_memory > 0 END
