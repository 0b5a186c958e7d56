"""Layers get the keys by which like layers find them, and a record of kills for lack of memory."""

from typing import Any

from django.db import migrations, models

from layers.jobfile.likeness import likeness_of

BATCH = 2000
KEYS = ("like_command", "like_shot", "like_similar")

SET_KEYS = """
UPDATE layers_layer layer
SET like_command = new.like_command, like_shot = new.like_shot, like_similar = new.like_similar
FROM unnest(%s::bigint[], %s::bigint[], %s::bigint[], %s::bigint[])
    AS new (id, like_command, like_shot, like_similar)
WHERE layer.id = new.id
"""
# Whether the default size was typed is not known, and an export has always left it out.
NOTE_MEMORY = """
UPDATE layers_layer layer SET learns_memory = true
FROM farm_sessions_demand demand
WHERE demand.id = layer.id AND demand.min_memory = 268435456 AND NOT demand.driver;

UPDATE layers_layer layer SET starved_memory = killed.memory
FROM (SELECT demand_id, max(greatest(memory, peak_memory)) AS memory FROM farm_sessions_grant
      WHERE cause = 'out_of_memory' GROUP BY demand_id) killed
WHERE layer.id = killed.demand_id
"""


def write_keys(apps: Any, schema_editor: Any) -> None:
    layers = apps.get_model("layers", "Layer").objects.select_related("demand", "job__session")
    last = 0
    with schema_editor.connection.cursor() as cursor:
        while some := list(layers.filter(pk__gt=last).order_by("pk")[:BATCH]):
            rows = [(layer.pk, *likeness_of(layer)) for layer in some]
            cursor.execute(SET_KEYS, [list(column) for column in zip(*rows, strict=True)])
            last = some[-1].pk
        cursor.execute(NOTE_MEMORY)
        # An index cannot be made while the updates' checks of foreign keys are pending.
        cursor.execute("SET CONSTRAINTS ALL IMMEDIATE")


class Migration(migrations.Migration):
    dependencies = [("farm_sessions", "0019_gates"), ("layers", "0019_lateness")]

    operations = [
        migrations.AddField(
            "layer",
            "starved_memory",
            models.PositiveBigIntegerField(
                db_default=0,
                default=0,
                editable=False,
                help_text="The most that proved too little.",
            ),
        ),
        migrations.AddField(
            "layer",
            "learns_memory",
            models.BooleanField(
                db_default=False, default=False, editable=False, help_text="Nobody set its memory."
            ),
        ),
        migrations.AddField("layer", "learnt_memory", models.JSONField(editable=False, null=True)),
        *(
            migrations.AddField("layer", key, models.BigIntegerField(editable=False, null=True))
            for key in KEYS
        ),
        migrations.RunPython(write_keys),
        migrations.AddField(
            "layer",
            "measured",
            models.GeneratedField(
                db_persist=True,
                expression=models.Q(timed__gt=0) | models.Q(starved_memory__gt=0),  # type: ignore[arg-type]
                output_field=models.BooleanField(),
            ),
        ),
        *(
            migrations.AddIndex(
                "layer",
                models.Index(
                    condition=models.Q(measured=True), fields=[key, "demand"], name=f"layer_{key}"
                ),
            )
            for key in KEYS
        ),
    ]
