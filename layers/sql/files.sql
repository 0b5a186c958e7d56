-- A list of hashes is sent joined by commas, which psycopg adapts many times faster than a list.

-- name: keep_blobs
-- Held by whatever makes a user's blobs needed, and so excludes `lock_blobs`.
SELECT pg_advisory_xact_lock_shared(2, %(user)s::int)

-- name: lock_blobs
SELECT pg_advisory_xact_lock(2, %(user)s::int)

-- name: keep_files
-- Until `release_files`, retention removes no stored file.
SELECT pg_advisory_lock_shared(3, 0)

-- name: release_files
SELECT pg_advisory_unlock_shared(3, 0)

-- name: may_remove_files
SELECT pg_try_advisory_xact_lock(3, 0)

-- name: lock_outputs
SELECT pg_advisory_xact_lock(4, hashtext(%(grant)s))

-- name: places
SELECT file_id, start, size, sha256 FROM layers_blob
WHERE user_id = %(user)s AND sha256 = ANY(string_to_array(%(hashes)s, ','))

-- name: begin_writing
INSERT INTO layers_storedfile AS file (sha256, size, writing_until)
VALUES (%(sha256)s, %(size)s, %(until)s)
ON CONFLICT (sha256) DO UPDATE SET writing_until = greatest(file.writing_until, excluded.writing_until)

-- name: add_blobs
-- The newest place wins, which mends a blob whose file was lost.
INSERT INTO layers_blob (user_id, file_id, sha256, start, size)
SELECT %(user)s, %(file)s, *
FROM unnest(string_to_array(%(hashes)s, ','), %(starts)s::bigint[], %(sizes)s::bigint[])
ON CONFLICT (user_id, sha256) DO UPDATE SET file_id = excluded.file_id, start = excluded.start

-- name: end_writing
-- Its blobs keep it from now on. If uploads of it overlapped, it keeps its day of grace.
UPDATE layers_storedfile SET writing_until = '1970-01-01'
WHERE sha256 = %(sha256)s AND writing_until = %(until)s

-- name: outputs_arrived
UPDATE layers_outputfile o SET uploaded = true FROM layers_blob b
WHERE o.grant_uuid = %(grant)s AND o.sha256 = ANY(string_to_array(%(hashes)s, ','))
  AND (b.user_id, b.sha256, b.size) = (o.user_id, o.sha256, o.size)

-- name: attempt
SELECT g.uuid, g.ended_at IS NULL, job.id, g.demand_id, g.unit, session.user_id, job.inputs_id
FROM farm_sessions_grant g
JOIN farm_sessions_host host ON host.id = g.host_id
JOIN layers_layer layer ON layer.id = g.demand_id
JOIN layers_job job ON job.id = layer.job_id
JOIN farm_sessions_session session ON session.id = job.id
WHERE g.uuid = %(grant)s AND host.name = %(host)s AND job.inputs_id IS NOT NULL
  AND (g.ended_at IS NULL OR g.stray = 'unheard')

-- name: upstream_outputs
-- With `hashes`, only those. An awaited row with no frame stands for all of its layer.
WITH named (layer_id, frame_id) AS (
    SELECT d.on_layer_id, edge.on_frame_id
    FROM layers_edge edge JOIN layers_dependency d ON d.id = edge.dependency_id
    WHERE edge.frame_id = %(frame)s
    UNION
    SELECT layer.id, d.on_frame_id
    FROM layers_dependency d
    JOIN layers_layer layer ON layer.job_id = d.on_job_id AND layer.id = coalesce(d.on_layer_id, layer.id)
    WHERE d.job_id = %(job)s AND d.type IN ('whole', 'any_frame')
      AND coalesce(d.layer_id, %(layer)s) = %(layer)s AND coalesce(d.frame_id, %(frame)s) = %(frame)s
    UNION
    SELECT * FROM unnest(%(waived_layers)s::bigint[], %(waived_frames)s::bigint[])
), awaited AS (
    SELECT * FROM named
    UNION  -- A chunk that was cut from a finished one has that one's files.
    SELECT layer_id, unnest((SELECT origins FROM layers_frame WHERE id = frame_id)) FROM named
)
SELECT o.path, o.sha256, o.size, o.executable, o.user_id
FROM awaited
JOIN farm_sessions_grant g ON g.demand_id = awaited.layer_id
 AND g.unit BETWEEN coalesce(awaited.frame_id, 0) AND coalesce(awaited.frame_id, 9223372036854775807)
JOIN layers_outputfile o ON o.grant_uuid = g.uuid
WHERE o.uploaded AND NOT o.dropped AND {wins}
  AND (%(hashes)s = '' OR o.sha256 = ANY(string_to_array(%(hashes)s, ',')))
ORDER BY o.path, g.ended_at, g.id

-- name: outputs
-- Of frames that wrote the same path, the last to end.
SELECT DISTINCT ON (o.path) 'output', o.path, o.sha256, o.size, o.executable, layer.name, frame.frames, g.id
FROM layers_outputfile o
JOIN farm_sessions_grant g ON g.uuid = o.grant_uuid
JOIN layers_frame frame ON frame.id = g.unit
JOIN layers_layer layer ON layer.id = g.demand_id
WHERE o.job_id = %(job)s AND o.uploaded AND {wins}
  AND o.path > %(after)s AND (%(path)s::text IS NULL OR o.path = %(path)s)
ORDER BY o.path, g.ended_at DESC, g.id DESC
LIMIT %(most)s

-- name: output_totals
SELECT count(*), coalesce(sum(size), 0)::bigint FROM (
    SELECT DISTINCT ON (o.path) o.size
    FROM layers_outputfile o JOIN farm_sessions_grant g ON g.uuid = o.grant_uuid
    WHERE o.job_id = %(job)s AND o.uploaded AND {wins}
    ORDER BY o.path, g.ended_at DESC, g.id DESC) latest

-- name: files_in_use
SELECT sha256, size FROM layers_storedfile file
WHERE EXISTS (SELECT FROM layers_blob WHERE file_id = file.sha256) ORDER BY sha256

-- name: remove_lost_outputs
-- Those of attempts that did not win, or no longer do. A stray one may yet be adopted.
DELETE FROM layers_outputfile WHERE id = ANY(ARRAY(
    SELECT o.id FROM layers_outputfile o WHERE NOT EXISTS (
        SELECT FROM farm_sessions_grant g
        WHERE g.uuid = o.grant_uuid AND (g.ended_at IS NULL OR g.stray <> '' OR {wins}))
    LIMIT %(most)s))
RETURNING id

-- name: remove_manifests
DELETE FROM layers_manifest m
WHERE user_id = %(user)s AND expires_at <= %(now)s
  AND NOT EXISTS (SELECT FROM layers_job WHERE inputs_id = m.id)

-- name: unneeded_blobs
SELECT id FROM layers_blob b
WHERE user_id = %(user)s AND NOT {is_an_output} AND NOT EXISTS (
    SELECT FROM (SELECT DISTINCT ON (digest) data FROM layers_manifest
                 WHERE id = ANY(%(manifests)s::uuid[])) m,
                jsonb_array_elements(m.data::jsonb -> 'files') entry
    WHERE entry ->> 1 = b.sha256)

-- name: remove_blobs
DELETE FROM layers_blob b
WHERE id = ANY(%(ids)s::bigint[]) AND NOT {is_an_output} AND NOT EXISTS (
    SELECT FROM layers_manifest m, jsonb_array_elements(m.data::jsonb -> 'files') entry
    WHERE m.user_id = %(user)s AND m.id <> ALL(%(searched)s::uuid[]) AND entry ->> 1 = b.sha256)

-- name: lock_unused_files
SELECT sha256 FROM layers_storedfile file
WHERE writing_until < %(now)s AND NOT EXISTS (SELECT FROM layers_blob WHERE file_id = file.sha256)
LIMIT %(most)s FOR UPDATE SKIP LOCKED

-- name: remove_unused_files
DELETE FROM layers_storedfile file
WHERE sha256 = ANY(string_to_array(%(hashes)s, ','))
  AND NOT EXISTS (SELECT FROM layers_blob WHERE file_id = file.sha256)
RETURNING sha256
