-- What the triggers call. A migration runs this file, and so does `farm restore`: a backup holds
-- the tables with their triggers, but no functions. So never take a function out.

CREATE OR REPLACE FUNCTION farm_sessions_host_changed() RETURNS trigger AS $$ BEGIN
    INSERT INTO farm_sessions_change VALUES ('host', coalesce(NEW.id, OLD.id));
    RETURN NULL;
END $$ LANGUAGE plpgsql;

CREATE OR REPLACE FUNCTION farm_sessions_presence_changed() RETURNS trigger AS $$ BEGIN
    INSERT INTO farm_sessions_change VALUES ('host', coalesce(NEW.host_id, OLD.host_id));
    RETURN NULL;
END $$ LANGUAGE plpgsql;

CREATE OR REPLACE FUNCTION farm_sessions_session_changed() RETURNS trigger AS $$ BEGIN
    INSERT INTO farm_sessions_change
    SELECT 'session', NEW.id UNION ALL
    SELECT 'session', id FROM farm_sessions_session WHERE inside_id = NEW.id AND NEW.status <> OLD.status;
    RETURN NULL;
END $$ LANGUAGE plpgsql;

CREATE OR REPLACE FUNCTION farm_sessions_demand_changed() RETURNS trigger AS $$ BEGIN
    INSERT INTO farm_sessions_change VALUES ('demand', coalesce(NEW.id, OLD.id));
    RETURN NULL;
END $$ LANGUAGE plpgsql;

CREATE OR REPLACE FUNCTION farm_sessions_demand_limits_changed() RETURNS trigger AS $$ BEGIN
    INSERT INTO farm_sessions_change VALUES ('demand', coalesce(NEW.demand_id, OLD.demand_id));
    RETURN NULL;
END $$ LANGUAGE plpgsql;

CREATE OR REPLACE FUNCTION farm_sessions_limit_changed() RETURNS trigger AS $$ BEGIN
    INSERT INTO farm_sessions_change VALUES ('limit', coalesce(NEW.id, OLD.id));
    RETURN NULL;
END $$ LANGUAGE plpgsql;

CREATE OR REPLACE FUNCTION farm_sessions_seat_changed() RETURNS trigger AS $$ BEGIN
    INSERT INTO farm_sessions_change VALUES ('limit', coalesce(NEW.limit_id, OLD.limit_id));
    RETURN NULL;
END $$ LANGUAGE plpgsql;

CREATE OR REPLACE FUNCTION farm_sessions_host_overbooked() RETURNS trigger AS $$ BEGIN
    RAISE check_violation USING MESSAGE = 'The host ' || NEW.name || ' has no room for this.';
END $$ LANGUAGE plpgsql;

-- Records the pool, show and shot of the grants that a session has had so far, before one changes.
-- The caller holds the session's lock, so no grant of it is being booked.
CREATE OR REPLACE FUNCTION farm_sessions_keep_labels(of_session bigint) RETURNS void AS $$ BEGIN
    INSERT INTO farm_sessions_formerlabels (session_id, after_grant, last_grant, pool_id, show, shot)
    SELECT session.id, kept, newest, session.pool_id, coalesce(job.show, ''), coalesce(job.shot, '')
    FROM farm_sessions_session session LEFT JOIN layers_job job USING (id),
         (SELECT coalesce(max(last_grant), 0) AS kept FROM farm_sessions_formerlabels
          WHERE session_id = of_session) former,
         (SELECT max(id) AS newest FROM farm_sessions_grant) grants
    WHERE session.id = of_session AND newest > kept;
END $$ LANGUAGE plpgsql;

CREATE OR REPLACE FUNCTION farm_sessions_relabelled() RETURNS trigger AS $$ BEGIN
    PERFORM farm_sessions_keep_labels(OLD.id);
    RETURN NEW;
END $$ LANGUAGE plpgsql;

-- Its arguments are the kind of row, and the column that holds the name.
CREATE OR REPLACE FUNCTION farm_sessions_keep_name() RETURNS trigger AS $$ BEGIN
    INSERT INTO farm_sessions_formername (kind, row_id, name)
    VALUES (TG_ARGV[0], OLD.id, to_jsonb(OLD) ->> TG_ARGV[1]) ON CONFLICT DO NOTHING;
    RETURN NULL;
END $$ LANGUAGE plpgsql;
