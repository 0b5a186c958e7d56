from django.db import migrations

# Free space lets an update stay on its page and leave the indexes alone. By default a table is
# vacuumed once a fifth of it is dead, which in a large one takes too long.
OPTIONS = {
    "farm_sessions_host": "fillfactor = 50",
    "farm_sessions_presence": "fillfactor = 50",
    "farm_sessions_grant": "fillfactor = 60, "
    "autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 20000",
}


class Migration(migrations.Migration):
    dependencies = [("farm_sessions", "0001_initial")]

    operations = [
        migrations.RunSQL(f"ALTER TABLE {table} SET ({options})", migrations.RunSQL.noop)
        for table, options in OPTIONS.items()
    ]
