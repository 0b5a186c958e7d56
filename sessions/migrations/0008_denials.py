from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("farm_sessions", "0007_usage_samples")]

    operations = [
        migrations.AddField(
            model_name="grant",
            name="denied",
            field=models.BooleanField(db_default=False, help_text="A back_off log rule ended it."),
        ),
        migrations.AddField(
            model_name="limit",
            name="held_back",
            field=models.PositiveIntegerField(
                db_default=0, default=0, help_text="Seats kept for use outside the farm."
            ),
        ),
    ]
