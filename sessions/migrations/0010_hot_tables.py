from django.db import migrations

# Free space lets an update stay on its page and leave the indexes alone.
REWRITTEN = ["farm_sessions_host", "farm_sessions_presence", "layers_layer", "layers_job"]
# By default a table is vacuumed once a fifth of it is dead, which in these takes too long.
LARGE = ["farm_sessions_grant", "layers_frame"]
VACUUM_SOONER = "autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 20000"
OPTIONS = dict.fromkeys(REWRITTEN, "fillfactor = 50") | dict.fromkeys(LARGE, VACUUM_SOONER)


class Migration(migrations.Migration):
    dependencies = [("farm_sessions", "0009_paths_and_progress"), ("layers", "0001_initial")]

    operations = [
        migrations.RunSQL(f"ALTER TABLE {table} SET ({options})", migrations.RunSQL.noop)
        for table, options in OPTIONS.items()
    ]
