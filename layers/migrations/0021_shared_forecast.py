"""The forecast that processes share: see `layers/forecaster/shared.py`."""

from django.db import migrations

# Unlogged, since it is rewritten every few seconds, and whoever misses it plays it again.
TABLE = """
    CREATE UNLOGGED TABLE layers_shared_forecast (
        only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
        read_at float8 NOT NULL,
        body bytea NOT NULL
    )
"""


class Migration(migrations.Migration):
    dependencies = [("layers", "0020_like_layers")]

    operations = [migrations.RunSQL(TABLE, "DROP TABLE layers_shared_forecast")]
