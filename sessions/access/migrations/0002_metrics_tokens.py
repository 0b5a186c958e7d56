from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('farm_access', '0001_initial'),
    ]

    operations = [
        migrations.AlterField(
            model_name='token',
            name='kind',
            field=models.CharField(choices=[('user', 'User'), ('agent', 'Agent'), ('metrics', 'Metrics'), ('sign_in', 'Sign In')], default='user', max_length=16),
        ),
    ]
