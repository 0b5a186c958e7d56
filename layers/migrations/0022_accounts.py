"""A job's grants stay with the show and shot that they were booked under."""

from django.db import migrations

TRIGGER = """
    CREATE TRIGGER relabelled BEFORE UPDATE OF show, shot ON layers_job
    FOR EACH ROW WHEN ((OLD.show, OLD.shot) <> (NEW.show, NEW.shot))
    EXECUTE FUNCTION farm_sessions_relabelled()
"""
CHARGE_PARTITIONS_TO_THEIR_JOBS = """
    INSERT INTO farm_sessions_formerlabels (
        session_id, after_grant, last_grant, pool_id, show, shot)
    SELECT session.id, 0, 9223372036854775807, session.pool_id, job.show, job.shot
    FROM reservations_reservation lent
    JOIN farm_sessions_session session ON session.id = lent.session_id
    JOIN layers_job job ON job.id = lent.serves_session_id
"""


class Migration(migrations.Migration):
    dependencies = [
        ("farm_sessions", "0022_accounts"),
        ("layers", "0021_shared_forecast"),
        ("reservations", "0001_initial"),
    ]

    operations = [
        migrations.RunSQL(TRIGGER, "DROP TRIGGER relabelled ON layers_job"),
        migrations.RunSQL(CHARGE_PARTITIONS_TO_THEIR_JOBS, migrations.RunSQL.noop),
    ]
