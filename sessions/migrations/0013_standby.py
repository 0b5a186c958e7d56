from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('farm_sessions', '0012_tallies'),
    ]

    operations = [
        migrations.AlterField(
            model_name='service',
            name='kind',
            field=models.CharField(choices=[('web', 'Web'), ('scheduler', 'Scheduler'), ('standby', 'Standby'), ('commands', 'Commands')], max_length=16),
        ),
    ]
