from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('farm_sessions', '0013_standby'),
    ]

    operations = [
        migrations.AlterField(
            model_name='host',
            name='state',
            field=models.CharField(choices=[('up', 'Up'), ('down', 'Down'), ('left', 'Left')], default='down', max_length=8),
        ),
    ]
