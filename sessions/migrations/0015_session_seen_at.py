from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("farm_sessions", "0014_hosts_that_left")]

    operations = [
        migrations.RenameField(model_name="driversession", old_name="heard_at", new_name="seen_at")
    ]
