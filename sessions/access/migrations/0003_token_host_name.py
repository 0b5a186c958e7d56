from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('farm_access', '0002_metrics_tokens'),
    ]

    operations = [
        migrations.AddField(
            model_name='token',
            name='host_name',
            field=models.CharField(blank=True, db_default='', default='', help_text='Good for this host alone.', max_length=255),
        ),
    ]
