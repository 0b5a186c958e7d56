from django.db import migrations

# For the same reasons as in the ledger's tables: see its migration of this name.
OPTIONS = {
    "layers_job": "fillfactor = 50",
    "layers_layer": "fillfactor = 50",
    "layers_frame": "autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 20000",
}


class Migration(migrations.Migration):
    dependencies = [("layers", "0001_initial")]

    operations = [
        migrations.RunSQL(f"ALTER TABLE {table} SET ({options})", migrations.RunSQL.noop)
        for table, options in OPTIONS.items()
    ]
