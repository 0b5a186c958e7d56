import django.contrib.postgres.fields
import django.db.models.deletion
import django.db.models.functions.datetime
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='Demand',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.CharField(max_length=16)),
                ('waiting', models.PositiveIntegerField(default=0, help_text='Units that could be granted now.')),
                ('granted', models.PositiveIntegerField(default=0, help_text='Live grants.')),
                ('used_millicores', models.PositiveBigIntegerField(default=0)),
                ('min_millicores', models.PositiveIntegerField(default=1000)),
                ('max_millicores', models.PositiveIntegerField(blank=True, null=True)),
                ('threadable', models.BooleanField(default=False)),
                ('min_memory', models.PositiveBigIntegerField(default=268435456)),
                ('min_gpus', models.PositiveIntegerField(default=0)),
                ('max_gpus', models.PositiveIntegerField(blank=True, null=True)),
                ('min_gpu_memory', models.PositiveBigIntegerField(default=0)),
                ('tags', django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), blank=True, default=list, size=None)),
                ('preferred_hosts', django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), blank=True, default=list, size=None)),
                ('excluded_hosts', django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), blank=True, default=list, size=None)),
                ('shunned_hosts', django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), blank=True, default=list, help_text='Tried only when no other has room.', size=None)),
                ('named_host', models.CharField(blank=True, help_text='The only host it may use.', max_length=255)),
                ('whole_host', models.BooleanField(default=False)),
                ('lent', models.BooleanField(default=False, help_text="May pass a host's lock and working hours.")),
                ('driver', models.BooleanField(default=False, help_text='Runs in a slice kept for drivers.')),
                ('resource_type', models.CharField(blank=True, max_length=255)),
                ('dispatch_order', models.BigIntegerField(default=0)),
                ('start_after', models.DateTimeField(blank=True, null=True)),
                ('timeout', models.FloatField(default=0)),
                ('timeout_llu', models.FloatField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name='Session',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.CharField(choices=[('job', 'Job'), ('driver', 'Driver'), ('reservation', 'Reservation')], max_length=16)),
                ('name', models.CharField(max_length=255)),
                ('priority', models.PositiveSmallIntegerField(default=50)),
                ('deadline', models.DateTimeField(blank=True, null=True)),
                ('no_preempt', models.BooleanField(default=False)),
                ('paused', models.BooleanField(default=False)),
                ('max_millicores', models.PositiveBigIntegerField(blank=True, null=True)),
                ('status', models.CharField(choices=[('running', 'Running'), ('successful', 'Successful'), ('failed', 'Failed'), ('killed', 'Killed'), ('killed_aborted', 'Killed Aborted'), ('timed_out', 'Timed Out')], default='running', max_length=16)),
                ('started_at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ('ended_at', models.DateTimeField(blank=True, null=True)),
                ('inside', models.ForeignKey(blank=True, help_text="The session of the reservation that holds all of this one's grants.", null=True, on_delete=django.db.models.deletion.PROTECT, related_name='tenants', to='farm_sessions.session')),
                ('user', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='farm_sessions', to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.CreateModel(
            name='Host',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('millicores', models.PositiveIntegerField()),
                ('memory', models.PositiveBigIntegerField()),
                ('gpus', models.PositiveIntegerField(db_default=0, default=0)),
                ('gpu_memory', models.PositiveBigIntegerField(db_default=0, default=0)),
                ('used_millicores', models.PositiveIntegerField(db_default=0, default=0, editable=False)),
                ('used_memory', models.PositiveBigIntegerField(db_default=0, default=0, editable=False)),
                ('used_gpus', models.PositiveIntegerField(db_default=0, default=0, editable=False)),
                ('used_gpu_memory', models.PositiveBigIntegerField(db_default=0, default=0, editable=False)),
                ('name', models.CharField(max_length=255, unique=True)),
                ('secret_digest', models.CharField(blank=True, editable=False, max_length=64)),
                ('state', models.CharField(choices=[('up', 'Up'), ('down', 'Down'), ('left', 'Left')], default='down', max_length=8)),
                ('locked', models.BooleanField(default=False)),
                ('lock_reason', models.TextField(blank=True)),
                ('draining', models.BooleanField(default=False)),
                ('drain_by', models.DateTimeField(blank=True, help_text='Frames still here then stop.', null=True)),
                ('working_hours', models.TextField(blank=True, help_text='When farm frames are kept off.')),
                ('in_working_hours', models.BooleanField(default=False, editable=False)),
                ('quarantine_reason', models.TextField(blank=True)),
                ('tags', django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), blank=True, default=list, size=None)),
                ('agent_tags', django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), blank=True, default=list, editable=False, help_text='The tags that its agent last declared.', size=None)),
                ('rack', models.CharField(blank=True, max_length=255)),
                ('platform', models.CharField(blank=True, max_length=16)),
                ('agent_version', models.CharField(blank=True, max_length=64)),
                ('created_at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now(), editable=False)),
                ('owner', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='hosts', to=settings.AUTH_USER_MODEL)),
            ],
            options={
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='Limit',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=255, unique=True)),
                ('maximum', models.PositiveIntegerField()),
                ('per', models.CharField(choices=[('frame', 'Frame'), ('host', 'Host')], default='frame', max_length=8)),
                ('held_back', models.PositiveIntegerField(db_default=0, default=0, help_text='Seats kept for use outside the farm.')),
            ],
        ),
        migrations.CreateModel(
            name='PathMapping',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=255, unique=True)),
                ('windows', models.TextField(blank=True, verbose_name='Windows')),
                ('macos', models.TextField(blank=True, verbose_name='macOS')),
                ('linux', models.TextField(blank=True, verbose_name='Linux')),
            ],
        ),
        migrations.CreateModel(
            name='Pool',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=255, unique=True)),
                ('weight', models.FloatField(default=1)),
                ('min_millicores', models.PositiveBigIntegerField(default=0)),
                ('max_millicores', models.PositiveBigIntegerField(blank=True, null=True)),
                ('priority', models.IntegerField(default=0)),
                ('mode', models.CharField(choices=[('fifo', 'Fifo'), ('fair', 'Fair'), ('deadline', 'Deadline')], default='fifo', max_length=16)),
                ('preemptable', models.BooleanField(default=True)),
                ('allows_reservations', models.BooleanField(default=True)),
            ],
        ),
        migrations.CreateModel(
            name='Report',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.CharField(choices=[('held', 'Held'), ('started', 'Started'), ('ended', 'Ended')], max_length=8)),
                ('result', models.JSONField(null=True)),
                ('received_at', models.DateTimeField()),
                ('set_aside_until', models.DateTimeField(help_text='Applying it failed.', null=True)),
            ],
        ),
        migrations.CreateModel(
            name='RequestCounters',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('resource_type', models.CharField(max_length=255)),
                ('requests', models.PositiveIntegerField(default=0)),
                ('pending', models.PositiveIntegerField(default=0)),
                ('granted', models.PositiveIntegerField(default=0)),
                ('max_concurrent', models.PositiveIntegerField(default=0)),
                ('fulfilled', models.PositiveBigIntegerField(default=0)),
                ('revoked', models.PositiveBigIntegerField(default=0)),
            ],
            options={
                'verbose_name_plural': 'request counters',
            },
        ),
        migrations.CreateModel(
            name='Service',
            fields=[
                ('name', models.CharField(max_length=300, primary_key=True, serialize=False)),
                ('kind', models.CharField(choices=[('web', 'Web'), ('scheduler', 'Scheduler'), ('standby', 'Standby'), ('commands', 'Commands')], max_length=16)),
                ('seen_at', models.DateTimeField()),
                ('since', models.DateTimeField(help_text='When its unbroken run of heartbeats began.')),
            ],
        ),
        migrations.CreateModel(
            name='Tally',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=32)),
                ('label', models.CharField(help_text="A cause, a bucket's upper bound, or sum.", max_length=32)),
                ('value', models.FloatField()),
            ],
            options={
                'verbose_name_plural': 'tallies',
            },
        ),
        migrations.CreateModel(
            name='Thumbnail',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('grant_uuid', models.UUIDField()),
                ('output', models.PositiveIntegerField(help_text="Its index in the grant's outputs.")),
                ('data', models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name='UsageSample',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('at', models.DateTimeField(unique=True)),
                ('millicores', models.PositiveBigIntegerField(help_text='Of all the hosts that were up.')),
                ('pools', models.JSONField(help_text="Millicores in use, by the pool's name.")),
            ],
        ),
        migrations.CreateModel(
            name='DriverRequest',
            fields=[
                ('demand', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='driver_request', serialize=False, to='farm_sessions.demand')),
                ('number', models.BigIntegerField(help_text="The driver's own id for it.")),
                ('state', models.CharField(choices=[('pending', 'Pending'), ('granted', 'Granted'), ('revoked', 'Revoked'), ('finished', 'Finished'), ('released', 'Released')], default='pending', max_length=16)),
                ('command', models.JSONField(null=True)),
                ('env', models.JSONField(default=dict)),
                ('workdir', models.TextField(blank=True)),
                ('requested_at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ('revoked_at', models.DateTimeField(null=True)),
                ('closed_at', models.DateTimeField(help_text='When it finished or was released.', null=True)),
            ],
        ),
        migrations.CreateModel(
            name='DriverSession',
            fields=[
                ('session', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='driver_session', serialize=False, to='farm_sessions.session')),
                ('url', models.CharField(blank=True, max_length=2000)),
                ('address', models.CharField(blank=True, help_text='Where it was opened from.', max_length=64)),
                ('timeout', models.FloatField(help_text='The longest silence that it survives.')),
                ('seen_at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
            ],
        ),
        migrations.CreateModel(
            name='DriverEvent',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('number', models.PositiveBigIntegerField()),
                ('kind', models.CharField(choices=[('granted', 'Granted'), ('revoked', 'Revoked'), ('finished', 'Finished')], max_length=16)),
                ('at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ('session', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='driver_events', to='farm_sessions.session')),
            ],
        ),
        migrations.AddField(
            model_name='demand',
            name='session',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='demands', to='farm_sessions.session'),
        ),
        migrations.CreateModel(
            name='Grant',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('millicores', models.PositiveIntegerField()),
                ('memory', models.PositiveBigIntegerField()),
                ('gpus', models.PositiveIntegerField(db_default=0, default=0)),
                ('gpu_memory', models.PositiveBigIntegerField(db_default=0, default=0)),
                ('used_millicores', models.PositiveIntegerField(db_default=0, default=0, editable=False)),
                ('used_memory', models.PositiveBigIntegerField(db_default=0, default=0, editable=False)),
                ('used_gpus', models.PositiveIntegerField(db_default=0, default=0, editable=False)),
                ('used_gpu_memory', models.PositiveBigIntegerField(db_default=0, default=0, editable=False)),
                ('uuid', models.UUIDField(editable=False, unique=True)),
                ('unit', models.BigIntegerField()),
                ('state', models.CharField(choices=[('adding', 'Adding'), ('existing', 'Existing'), ('removing', 'Removing'), ('ended', 'Ended')], max_length=16)),
                ('process', models.CharField(choices=[('none', 'None'), ('submitted', 'Submitted'), ('running', 'Running')], max_length=16)),
                ('granted_at', models.DateTimeField()),
                ('started_at', models.DateTimeField(null=True)),
                ('ended_at', models.DateTimeField(null=True)),
                ('cause', models.CharField(choices=[('succeeded', 'Succeeded'), ('failed', 'Failed'), ('launch_failed', 'Launch Failed'), ('missing_output', 'Missing Output'), ('timeout', 'Timeout'), ('out_of_memory', 'Out Of Memory'), ('killed', 'Killed'), ('preempted', 'Preempted'), ('host_lost', 'Host Lost'), ('vanished', 'Vanished')], db_default='', help_text='While removing: why it must stop.', max_length=16)),
                ('diagnostic', models.TextField(db_default='')),
                ('error_line', models.TextField(db_default='')),
                ('exit_code', models.BigIntegerField(null=True)),
                ('peak_memory', models.PositiveBigIntegerField(null=True)),
                ('run_time', models.FloatField(null=True)),
                ('outputs', models.JSONField(null=True)),
                ('denied', models.BooleanField(db_default=False, help_text='A back_off log rule ended it.')),
                ('log_removed', models.BooleanField(db_default=False)),
                ('stray', models.CharField(choices=[('unheard', 'Unheard'), ('refused', 'Refused')], db_default='', max_length=16)),
                ('adopted_from', models.ForeignKey(db_constraint=False, db_index=False, null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='farm_sessions.grant')),
                ('demand', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='grants', to='farm_sessions.demand')),
                ('parent', models.ForeignKey(db_constraint=False, db_index=False, null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='children', to='farm_sessions.grant')),
                ('session', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='grants', to='farm_sessions.session')),
                ('host', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='grants', to='farm_sessions.host')),
            ],
        ),
        migrations.CreateModel(
            name='Presence',
            fields=[
                ('host', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='presence', serialize=False, to='farm_sessions.host')),
                ('connection', models.UUIDField(help_text='Empty while the agent is not connected.', null=True)),
                ('seen_at', models.DateTimeField()),
                ('trouble', models.TextField(blank=True, help_text='Why its agent takes no new work.')),
                ('processes', models.JSONField(default=list)),
                ('progress', models.JSONField(db_default={}, default=dict)),
            ],
        ),
        migrations.CreateModel(
            name='Event',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now(), db_index=True)),
                ('kind', models.CharField(max_length=32)),
                ('message', models.TextField()),
                ('announced', models.BooleanField(db_default=False, help_text='Its notifications are queued.')),
                ('session', models.ForeignKey(db_constraint=False, null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='events', to='farm_sessions.session')),
                ('grant', models.ForeignKey(db_constraint=False, db_index=False, null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='farm_sessions.grant')),
                ('host', models.ForeignKey(db_constraint=False, null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='events', to='farm_sessions.host')),
            ],
        ),
        migrations.CreateModel(
            name='Hold',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('grant', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='holds', to='farm_sessions.grant')),
                ('host', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='farm_sessions.host')),
                ('limit', models.ForeignKey(db_constraint=False, on_delete=django.db.models.deletion.CASCADE, related_name='holds', to='farm_sessions.limit')),
            ],
        ),
        migrations.AddField(
            model_name='demand',
            name='limits',
            field=models.ManyToManyField(blank=True, related_name='demands', to='farm_sessions.limit'),
        ),
        migrations.CreateModel(
            name='LogChunk',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('grant_uuid', models.UUIDField()),
                ('offset', models.PositiveBigIntegerField()),
                ('data', models.BinaryField()),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('grant_uuid', 'offset'), name='one_chunk_per_offset')],
            },
        ),
        migrations.AddField(
            model_name='session',
            name='pool',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='sessions', to='farm_sessions.pool'),
        ),
        migrations.AddConstraint(
            model_name='pool',
            constraint=models.CheckConstraint(condition=models.Q(('weight__gt', 0)), name='pool_weight_positive'),
        ),
        migrations.AddConstraint(
            model_name='pool',
            constraint=models.CheckConstraint(condition=models.Q(('min_millicores__lte', models.F('max_millicores'))), name='pool_minimum_within_maximum'),
        ),
        migrations.AddField(
            model_name='report',
            name='grant',
            field=models.ForeignKey(db_constraint=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='reports', to='farm_sessions.grant'),
        ),
        migrations.AddField(
            model_name='report',
            name='session',
            field=models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='farm_sessions.session'),
        ),
        migrations.AddField(
            model_name='requestcounters',
            name='session',
            field=models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='counters', to='farm_sessions.session'),
        ),
        migrations.AddConstraint(
            model_name='tally',
            constraint=models.UniqueConstraint(fields=('name', 'label'), name='one_tally_each'),
        ),
        migrations.AddConstraint(
            model_name='thumbnail',
            constraint=models.UniqueConstraint(fields=('grant_uuid', 'output'), name='one_thumbnail_each'),
        ),
        migrations.AddField(
            model_name='driverrequest',
            name='grant',
            field=models.ForeignKey(db_constraint=False, db_index=False, null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='farm_sessions.grant'),
        ),
        migrations.AddField(
            model_name='driverrequest',
            name='session',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='driver_requests', to='farm_sessions.session'),
        ),
        migrations.AddField(
            model_name='driverevent',
            name='request',
            field=models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='farm_sessions.driverrequest'),
        ),
        migrations.AddIndex(
            model_name='grant',
            index=models.Index(fields=['demand', 'unit'], name='grant_attempts'),
        ),
        migrations.AddIndex(
            model_name='grant',
            index=models.Index(condition=models.Q(('ended_at__isnull', True)), fields=['host'], name='grant_live'),
        ),
        migrations.AddIndex(
            model_name='grant',
            index=models.Index(condition=models.Q(('ended_at__isnull', True), _negated=True), fields=['ended_at'], name='grant_ended'),
        ),
        migrations.AddIndex(
            model_name='grant',
            index=models.Index(condition=models.Q(('cause', 'preempted')), fields=['ended_at'], name='grant_preempted'),
        ),
        migrations.AddIndex(
            model_name='grant',
            index=models.Index(condition=models.Q(('cause__in', ['failed', 'launch_failed', 'missing_output', 'timeout', 'out_of_memory', 'vanished'])), fields=['ended_at'], name='grant_faulty'),
        ),
        migrations.AddIndex(
            model_name='grant',
            index=models.Index(condition=models.Q(('ended_at__isnull', True), models.Q(('cause', ''), _negated=True)), fields=['host'], name='grant_removing'),
        ),
        migrations.AddConstraint(
            model_name='grant',
            constraint=models.UniqueConstraint(condition=models.Q(('ended_at__isnull', True)), fields=('demand', 'unit'), name='one_live_grant_per_unit'),
        ),
        migrations.AddConstraint(
            model_name='grant',
            constraint=models.CheckConstraint(condition=models.Q(models.Q(('state', 'ended'), models.Q(('ended_at__isnull', True), _negated=True)), models.Q(models.Q(('state', 'ended'), _negated=True), ('ended_at__isnull', True)), _connector='OR'), name='grant_ends_with_a_time'),
        ),
        migrations.AddIndex(
            model_name='event',
            index=models.Index(condition=models.Q(('announced', False), ('kind__in', ('job_succeeded', 'job_failed', 'job_killed', 'host_lost'))), fields=['id'], name='event_unannounced'),
        ),
        migrations.AddConstraint(
            model_name='hold',
            constraint=models.UniqueConstraint(fields=('grant', 'limit'), name='one_seat_each'),
        ),
        migrations.AddIndex(
            model_name='demand',
            index=models.Index(condition=models.Q(('waiting__gt', 0), ('granted__gt', 0), _connector='OR'), fields=['session'], name='demand_active'),
        ),
        migrations.AddIndex(
            model_name='session',
            index=models.Index(condition=models.Q(('status', 'running')), fields=['id'], name='session_open'),
        ),
        migrations.AddConstraint(
            model_name='requestcounters',
            constraint=models.UniqueConstraint(fields=('session', 'resource_type'), name='one_count_per_type'),
        ),
        migrations.AddConstraint(
            model_name='driverrequest',
            constraint=models.UniqueConstraint(condition=models.Q(('state', 'released'), _negated=True), fields=('session', 'number'), name='one_unreleased_request_per_id'),
        ),
        migrations.AddConstraint(
            model_name='driverevent',
            constraint=models.UniqueConstraint(fields=('session', 'number'), name='one_event_per_number'),
        ),
    ]
