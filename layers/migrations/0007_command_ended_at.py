from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("layers", "0006_notifications")]

    operations = [
        migrations.RemoveIndex(model_name="command", name="command_open"),
        migrations.RenameField(model_name="command", old_name="finished_at", new_name="ended_at"),
        migrations.AddIndex(
            model_name="command",
            index=models.Index(
                condition=models.Q(("ended_at__isnull", True)),
                fields=["job", "id"],
                name="command_open",
            ),
        ),
    ]
