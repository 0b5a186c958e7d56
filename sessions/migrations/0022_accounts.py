"""The accounts. Every grant that has ended is listed, and the commands process counts it."""

from pathlib import Path

import django.db.models.deletion
from django.db import migrations, models

FUNCTIONS = Path(__file__).parent.parent / "sql/trigger_functions.sql"
TRIGGERS = """
    CREATE TRIGGER relabelled BEFORE UPDATE OF pool_id ON farm_sessions_session
    FOR EACH ROW WHEN (OLD.pool_id <> NEW.pool_id) EXECUTE FUNCTION farm_sessions_relabelled();
    CREATE TRIGGER keep_name AFTER DELETE ON farm_access_user
    FOR EACH ROW EXECUTE FUNCTION farm_sessions_keep_name('user', 'username');
    CREATE TRIGGER keep_name AFTER DELETE ON farm_sessions_pool
    FOR EACH ROW EXECUTE FUNCTION farm_sessions_keep_name('pool', 'name');
    CREATE TRIGGER keep_name AFTER DELETE ON farm_sessions_host
    FOR EACH ROW EXECUTE FUNCTION farm_sessions_keep_name('host', 'name')
"""
DROP_TRIGGERS = "DROP FUNCTION farm_sessions_relabelled, farm_sessions_keep_name CASCADE"
LIST_ENDED = """
    INSERT INTO farm_sessions_uncountedgrant
    SELECT id FROM farm_sessions_grant WHERE ended_at IS NOT NULL
"""


class Migration(migrations.Migration):
    dependencies = [
        ("farm_sessions", "0021_pool_policy"),
    ]

    operations = [
        migrations.CreateModel(
            name="RemovedGrant",
            fields=[
                ("show", models.TextField()),
                ("shot", models.TextField()),
                ("pool_id", models.BigIntegerField()),
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("user_id", models.BigIntegerField()),
                ("host_id", models.BigIntegerField()),
                ("granted_at", models.DateTimeField()),
                ("ended_at", models.DateTimeField(db_index=True)),
                ("millicores", models.PositiveIntegerField()),
                ("gpus", models.PositiveIntegerField()),
                ("wasted", models.BooleanField()),
                ("frames", models.PositiveIntegerField()),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="UncountedGrant",
            fields=[
                (
                    "grant",
                    models.OneToOneField(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="farm_sessions.grant",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="UsageDay",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("day", models.DateField(unique=True)),
                ("starts_at", models.DateTimeField()),
                ("ends_at", models.DateTimeField()),
                (
                    "last_ended_at",
                    models.DateTimeField(help_text="Of the grants counted in it.", null=True),
                ),
            ],
        ),
        migrations.CreateModel(
            name="FormerLabels",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("show", models.TextField()),
                ("shot", models.TextField()),
                ("pool_id", models.BigIntegerField()),
                (
                    "after_grant",
                    models.BigIntegerField(help_text="They hold for the ids above this one."),
                ),
                ("last_grant", models.BigIntegerField()),
                (
                    "session",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="farm_sessions.session",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "former labels",
            },
        ),
        migrations.CreateModel(
            name="FormerName",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("kind", models.CharField(max_length=8)),
                ("row_id", models.BigIntegerField()),
                ("name", models.TextField()),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("kind", "row_id"), name="one_former_name")
                ],
            },
        ),
        migrations.CreateModel(
            name="HostPoolTotal",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("day", models.DateField()),
                ("core_seconds", models.FloatField()),
                ("gpu_seconds", models.FloatField()),
                ("wasted_core_seconds", models.FloatField()),
                ("frames", models.BigIntegerField()),
                ("host_id", models.BigIntegerField()),
                ("pool_id", models.BigIntegerField()),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("day", "host_id", "pool_id"), name="one_hostpooltotal_each"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="HostShowTotal",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("day", models.DateField()),
                ("core_seconds", models.FloatField()),
                ("gpu_seconds", models.FloatField()),
                ("wasted_core_seconds", models.FloatField()),
                ("frames", models.BigIntegerField()),
                ("host_id", models.BigIntegerField()),
                ("show", models.TextField()),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("day", "host_id", "show"), name="one_hostshowtotal_each"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="HostTotal",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("day", models.DateField()),
                ("core_seconds", models.FloatField()),
                ("gpu_seconds", models.FloatField()),
                ("wasted_core_seconds", models.FloatField()),
                ("frames", models.BigIntegerField()),
                ("host_id", models.BigIntegerField()),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("day", "host_id"), name="one_hosttotal_each")
                ],
            },
        ),
        migrations.CreateModel(
            name="HostWorkTotal",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("show", models.TextField()),
                ("shot", models.TextField()),
                ("pool_id", models.BigIntegerField()),
                ("day", models.DateField()),
                ("core_seconds", models.FloatField()),
                ("gpu_seconds", models.FloatField()),
                ("wasted_core_seconds", models.FloatField()),
                ("frames", models.BigIntegerField()),
                ("host_id", models.BigIntegerField(db_index=True)),
                ("user_id", models.BigIntegerField(db_index=True)),
            ],
            options={
                "indexes": [models.Index(fields=["shot"], name="total_by_shot")],
                "constraints": [
                    models.UniqueConstraint(
                        fields=("day", "host_id", "show", "shot", "user_id", "pool_id"),
                        name="one_hostworktotal_each",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="WorkTotal",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("show", models.TextField()),
                ("shot", models.TextField()),
                ("pool_id", models.BigIntegerField()),
                ("day", models.DateField()),
                ("core_seconds", models.FloatField()),
                ("gpu_seconds", models.FloatField()),
                ("wasted_core_seconds", models.FloatField()),
                ("frames", models.BigIntegerField()),
                ("user_id", models.BigIntegerField()),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("day", "show", "shot", "user_id", "pool_id"),
                        name="one_worktotal_each",
                    )
                ],
            },
        ),
        migrations.RunSQL([FUNCTIONS.read_text()], migrations.RunSQL.noop),
        migrations.RunSQL(TRIGGERS, DROP_TRIGGERS),
        migrations.RunSQL(LIST_ENDED, migrations.RunSQL.noop),
    ]
