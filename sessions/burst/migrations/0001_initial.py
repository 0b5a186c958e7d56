import django.contrib.postgres.fields
import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('farm_access', '0001_initial'),
        ('farm_sessions', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='HostShape',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=40, unique=True)),
                ('provider', models.CharField(choices=[('slurm', 'Slurm')], default='slurm', max_length=16)),
                ('millicores', models.PositiveIntegerField()),
                ('memory', models.PositiveBigIntegerField()),
                ('gpus', models.PositiveIntegerField(default=0)),
                ('gpu_memory', models.PositiveBigIntegerField(default=0)),
                ('tags', django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), blank=True, default=list, size=None)),
                ('max_hosts', models.PositiveIntegerField()),
                ('wait_time', models.FloatField(default=60)),
                ('idle_time', models.FloatField(default=300)),
                ('time_limit', models.FloatField(default=14400)),
                ('time_margin', models.FloatField(default=1800)),
                ('join_timeout', models.FloatField(default=300)),
                ('farm_url', models.TextField()),
                ('agent_command', models.TextField(default='farm agent')),
                ('partition', models.CharField(blank=True, max_length=255)),
                ('account', models.CharField(blank=True, max_length=255)),
                ('sbatch_arguments', django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), blank=True, default=list, size=None)),
            ],
        ),
        migrations.CreateModel(
            name='BurstAgent',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(help_text='Of its job and of its host.', max_length=64, unique=True)),
                ('state', models.CharField(choices=[('submitting', 'Submitting'), ('queued', 'Queued'), ('starting', 'Starting'), ('joined', 'Joined'), ('stopping', 'Stopping'), ('ended', 'Ended')], default='submitting', max_length=16)),
                ('provider_id', models.CharField(blank=True, help_text="Slurm's job id.", max_length=255)),
                ('provider_state', models.TextField(blank=True, help_text='What its provider last said.')),
                ('node', models.CharField(blank=True, max_length=255)),
                ('reason', models.TextField(blank=True, help_text='Why it is stopping, or has ended.')),
                ('created_at', models.DateTimeField()),
                ('started_at', models.DateTimeField(null=True)),
                ('expires_at', models.DateTimeField(help_text='When its time limit runs out.', null=True)),
                ('ended_at', models.DateTimeField(db_index=True, null=True)),
                ('agent_token', models.OneToOneField(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='farm_access.token')),
                ('host', models.OneToOneField(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='burst_agent', to='farm_sessions.host')),
                ('shape', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='agents', to='farm_burst.hostshape')),
            ],
        ),
        migrations.CreateModel(
            name='Setback',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.CharField(choices=[('unreachable', 'Unreachable'), ('refused', 'Refused'), ('not_joining', 'Not Joining')], max_length=16)),
                ('message', models.TextField()),
                ('failures', models.PositiveIntegerField()),
                ('since', models.DateTimeField()),
                ('retry_at', models.DateTimeField()),
                ('shape', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='setbacks', to='farm_burst.hostshape')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('shape', 'kind'), name='one_setback_of_a_kind')],
            },
        ),
    ]
