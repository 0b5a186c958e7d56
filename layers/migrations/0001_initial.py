import django.contrib.postgres.fields
import django.db.models.deletion
import django.db.models.functions.datetime
import uuid
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('farm_sessions', '0001_initial'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='Acknowledgement',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('key', models.CharField(max_length=64, unique=True)),
                ('title', models.TextField()),
                ('level', models.FloatField()),
                ('user', models.CharField(max_length=255)),
                ('at', models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name='Webhook',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=255, unique=True)),
                ('url', models.TextField(verbose_name='address')),
                ('secret', models.CharField(max_length=255)),
                ('events', django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), blank=True, default=list, size=None)),
                ('enabled', models.BooleanField(default=True)),
            ],
        ),
        migrations.CreateModel(
            name='Job',
            fields=[
                ('waiting', models.PositiveIntegerField(default=0, editable=False)),
                ('depend', models.PositiveIntegerField(default=0, editable=False)),
                ('running', models.PositiveIntegerField(default=0, editable=False)),
                ('succeeded', models.PositiveIntegerField(default=0, editable=False)),
                ('dead', models.PositiveIntegerField(default=0, editable=False)),
                ('eaten', models.PositiveIntegerField(default=0, editable=False)),
                ('session', models.OneToOneField(db_column='id', on_delete=django.db.models.deletion.CASCADE, primary_key=True, serialize=False, to='farm_sessions.session')),
                ('state', models.CharField(choices=[('active', 'Active'), ('succeeded', 'Succeeded'), ('failed', 'Failed'), ('killed', 'Killed')], default='active', max_length=16)),
                ('show', models.CharField(blank=True, max_length=255)),
                ('shot', models.CharField(blank=True, max_length=255)),
                ('workdir', models.TextField(blank=True)),
                ('env', models.JSONField(blank=True, default=dict)),
                ('metadata', models.JSONField(blank=True, default=dict)),
                ('max_retries', models.PositiveIntegerField(default=2)),
                ('auto_eat', models.BooleanField(default=False)),
                ('fence', models.BooleanField(default=False)),
                ('idempotency_key', models.CharField(editable=False, max_length=300, null=True, unique=True)),
                ('pinned', models.BooleanField(db_default=False, default=False, help_text='It must finish.')),
                ('boosted_until', models.DateTimeField(editable=False, null=True)),
                ('priority_before_boost', models.PositiveSmallIntegerField(editable=False, null=True)),
            ],
            options={
                'indexes': [models.Index(condition=models.Q(('boosted_until__isnull', False)), fields=['boosted_until'], name='job_boosted')],
            },
        ),
        migrations.CreateModel(
            name='Layer',
            fields=[
                ('waiting', models.PositiveIntegerField(default=0, editable=False)),
                ('depend', models.PositiveIntegerField(default=0, editable=False)),
                ('running', models.PositiveIntegerField(default=0, editable=False)),
                ('succeeded', models.PositiveIntegerField(default=0, editable=False)),
                ('dead', models.PositiveIntegerField(default=0, editable=False)),
                ('eaten', models.PositiveIntegerField(default=0, editable=False)),
                ('demand', models.OneToOneField(db_column='id', on_delete=django.db.models.deletion.CASCADE, primary_key=True, serialize=False, to='farm_sessions.demand')),
                ('name', models.CharField(max_length=255)),
                ('command', models.JSONField()),
                ('range', models.TextField()),
                ('chunk', models.PositiveIntegerField(default=1)),
                ('env', models.JSONField(blank=True, default=dict)),
                ('outputs', django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), blank=True, default=list, size=None)),
                ('output_check', models.CharField(choices=[('fresh', 'Fresh'), ('exists', 'Exists'), ('off', 'Off')], default='fresh', max_length=8)),
                ('log_rules', models.JSONField(blank=True, default=list)),
                ('progress_pattern', models.TextField(blank=True, db_default='', default='')),
                ('memory_optimizer', models.BooleanField(default=False)),
                ('peak_memory', models.PositiveBigIntegerField(default=0, editable=False)),
                ('timed', models.PositiveIntegerField(db_default=0, default=0, editable=False)),
                ('run_seconds', models.FloatField(db_default=0, default=0, editable=False)),
                ('run_seconds_squared', models.FloatField(db_default=0, default=0, editable=False)),
                ('millicore_seconds', models.FloatField(db_default=0, default=0, editable=False)),
                ('gated', models.BooleanField(default=False, editable=False, help_text='A dependency holds back the whole layer.')),
                ('job', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='layers', to='layers.job')),
            ],
            options={
                'ordering': ['pk'],
            },
        ),
        migrations.CreateModel(
            name='Frame',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('number', models.IntegerField()),
                ('frames', models.TextField(help_text='The chunk as a range.')),
                ('position', models.BigIntegerField(help_text="Its place in the layer's dispatch order.")),
                ('state', models.CharField(choices=[('waiting', 'Waiting'), ('depend', 'Depend'), ('running', 'Running'), ('succeeded', 'Succeeded'), ('dead', 'Dead'), ('eaten', 'Eaten')], max_length=16)),
                ('attempts', models.PositiveIntegerField(db_default=0)),
                ('retries_used', models.PositiveIntegerField(db_default=0)),
                ('memory_retries_used', models.PositiveIntegerField(db_default=0)),
                ('live', models.BooleanField(db_default=False, help_text='Its latest grant has not ended.')),
                ('done_by_hand', models.BooleanField(db_default=False)),
                ('overlapped', models.BooleanField(db_default=False, help_text='May have run twice at once.')),
                ('changed_at', models.DateTimeField()),
                ('grant', models.ForeignKey(db_constraint=False, db_index=False, help_text='The latest.', null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='farm_sessions.grant')),
                ('layer', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='frames', to='layers.layer')),
            ],
        ),
        migrations.CreateModel(
            name='Dependency',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('type', models.CharField(choices=[('whole', 'Whole'), ('frame_by_frame', 'Frame By Frame'), ('previous_frame', 'Previous Frame'), ('any_frame', 'Any Frame')], default='whole', max_length=16)),
                ('met', models.BooleanField(default=False, help_text='With edges: the whole target is done.')),
                ('frame', models.ForeignKey(db_constraint=False, null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='depends', to='layers.frame')),
                ('on_frame', models.ForeignKey(db_constraint=False, null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='dependants', to='layers.frame')),
                ('job', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='depends', to='layers.job')),
                ('on_job', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='dependants', to='layers.job')),
                ('layer', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='depends', to='layers.layer')),
                ('on_layer', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='dependants', to='layers.layer')),
            ],
            options={
                'verbose_name_plural': 'dependencies',
            },
        ),
        migrations.CreateModel(
            name='Command',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('verb', models.CharField(choices=[('kill', 'Kill Job'), ('eat-frames', 'Eat Frames'), ('kill-frames', 'Kill Frames'), ('retry-frames', 'Retry Frames'), ('mark-done-frames', 'Mark Done Frames'), ('reorder-frames', 'Reorder Frames'), ('stagger-frames', 'Stagger Frames'), ('drop-depends', 'Drop Depends')], max_length=32)),
                ('arguments', models.JSONField(default=dict)),
                ('reason', models.TextField(blank=True)),
                ('state', models.CharField(choices=[('queued', 'Queued'), ('running', 'Running'), ('done', 'Done'), ('failed', 'Failed')], default='queued', max_length=8)),
                ('changed', models.PositiveIntegerField(null=True)),
                ('error', models.TextField(blank=True)),
                ('created_at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ('ended_at', models.DateTimeField(null=True)),
                ('user', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('job', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='commands', to='layers.job')),
                ('layer', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='commands', to='layers.layer')),
            ],
        ),
        migrations.CreateModel(
            name='Note',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('text', models.TextField()),
                ('at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now(), db_index=True)),
                ('job', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='notes', to='layers.job')),
                ('user', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.CreateModel(
            name='Recheck',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('frame', models.ForeignKey(db_constraint=False, db_index=False, null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='layers.frame')),
                ('job', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='layers.job')),
                ('on_job', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='layers.job')),
            ],
        ),
        migrations.CreateModel(
            name='Suspicion',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('frames', django.contrib.postgres.fields.ArrayField(base_field=models.BigIntegerField(), help_text='The first few that it failed.', size=None)),
                ('first_grant', models.BigIntegerField(help_text='Failures before this one have been refunded.')),
                ('began_at', models.DateTimeField()),
                ('failed_at', models.DateTimeField()),
                ('others_succeed', models.BooleanField(db_default=False)),
                ('proven', models.PositiveIntegerField(db_default=0, help_text='Frames that passed elsewhere.')),
                ('avoided', models.BooleanField(db_default=False)),
                ('owed', models.BooleanField(db_default=True, help_text='Some failures are not yet refunded.')),
                ('host', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='suspicions', to='farm_sessions.host')),
                ('layer', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='suspicions', to='layers.layer')),
            ],
        ),
        migrations.CreateModel(
            name='Delivery',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('uuid', models.UUIDField(default=uuid.uuid4, editable=False, verbose_name='delivery id')),
                ('recipient', models.EmailField(blank=True, max_length=254)),
                ('payload', models.JSONField(help_text='What was true when the event was noticed.')),
                ('state', models.CharField(choices=[('pending', 'Pending'), ('sent', 'Sent'), ('failed', 'Failed')], default='pending', max_length=8)),
                ('attempts', models.PositiveIntegerField(default=0)),
                ('due_at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ('tried_at', models.DateTimeField(null=True)),
                ('error', models.TextField(blank=True)),
                ('event', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='farm_sessions.event')),
                ('webhook', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='deliveries', to='layers.webhook')),
            ],
            options={
                'verbose_name_plural': 'deliveries',
            },
        ),
        migrations.CreateModel(
            name='Edge',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('dependency', models.ForeignKey(db_constraint=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='edges', to='layers.dependency')),
                ('frame', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='layers.frame')),
                ('on_frame', models.ForeignKey(db_constraint=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='layers.frame')),
            ],
            options={
                'indexes': [models.Index(fields=['frame', 'on_frame'], name='edge_waiter')],
            },
        ),
        migrations.AddConstraint(
            model_name='layer',
            constraint=models.UniqueConstraint(fields=('job', 'name'), name='layer_names_differ'),
        ),
        migrations.AddIndex(
            model_name='frame',
            index=models.Index(fields=['layer', 'state', 'position'], name='frame_queue'),
        ),
        migrations.AddConstraint(
            model_name='frame',
            constraint=models.UniqueConstraint(fields=('layer', 'number'), name='frame_numbers_differ'),
        ),
        migrations.AddConstraint(
            model_name='frame',
            constraint=models.CheckConstraint(condition=models.Q(models.Q(('live', True), ('state', 'running')), ('state__in', ['succeeded', 'eaten']), models.Q(('live', False), ('state__in', ['waiting', 'depend', 'dead'])), _connector='OR'), name='frame_runs_in_a_live_grant'),
        ),
        migrations.AddIndex(
            model_name='dependency',
            index=models.Index(condition=models.Q(('frame__isnull', True), ('met', False), ('type__in', ['whole', 'any_frame'])), fields=['job', 'layer'], name='dependency_gate'),
        ),
        migrations.AddIndex(
            model_name='command',
            index=models.Index(condition=models.Q(('ended_at__isnull', True)), fields=['job', 'id'], name='command_open'),
        ),
        migrations.AddConstraint(
            model_name='suspicion',
            constraint=models.UniqueConstraint(fields=('layer', 'host'), name='one_suspicion_each'),
        ),
        migrations.AddIndex(
            model_name='delivery',
            index=models.Index(condition=models.Q(('state', 'pending')), fields=['due_at'], name='delivery_due'),
        ),
        migrations.AddConstraint(
            model_name='delivery',
            constraint=models.UniqueConstraint(fields=('event', 'webhook'), name='one_call_per_event'),
        ),
        migrations.AddConstraint(
            model_name='delivery',
            constraint=models.UniqueConstraint(condition=models.Q(('webhook', None)), fields=('event', 'recipient'), name='one_mail_per_event'),
        ),
    ]
