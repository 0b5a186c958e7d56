import django.db.models.deletion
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
            name='Allotment',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('memory', models.PositiveBigIntegerField(blank=True, help_text='Empty for no limit.', null=True)),
                ('user', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='allotment', to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.CreateModel(
            name='Reservation',
            fields=[
                ('session', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='reservation', serialize=False, to='farm_sessions.session')),
                ('purpose', models.CharField(choices=[('user', 'User'), ('drivers', 'Drivers'), ('partition', 'Partition')], default='user', max_length=16)),
                ('state', models.CharField(choices=[('received', 'Received'), ('waiting', 'Waiting'), ('assigned', 'Assigned'), ('completed', 'Completed')], default='received', max_length=16)),
                ('reason', models.TextField(blank=True, help_text='Why it waits, or why it is over.')),
                ('refused', models.BooleanField(default=False)),
                ('asked_host', models.CharField(blank=True, max_length=255)),
                ('slice_memory', models.PositiveBigIntegerField(blank=True, null=True)),
                ('duration', models.FloatField(blank=True, help_text='Counted from its assignment.', null=True)),
                ('expires_at', models.DateTimeField(blank=True, null=True)),
                ('thread_millicores', models.PositiveIntegerField(blank=True, null=True)),
                ('demand', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='reservation', to='farm_sessions.demand')),
                ('grant', models.ForeignKey(db_constraint=False, db_index=False, null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='farm_sessions.grant')),
                ('serves_demand', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.CASCADE, related_name='partitions', to='farm_sessions.demand')),
                ('serves_session', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.CASCADE, related_name='partitions', to='farm_sessions.session')),
            ],
        ),
        migrations.CreateModel(
            name='Slice',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('holder', models.CharField(max_length=255, unique=True)),
                ('grant', models.ForeignKey(db_constraint=False, db_index=False, null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='farm_sessions.grant')),
                ('reservation', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='held_slices', to='reservations.reservation')),
            ],
        ),
        migrations.AddIndex(
            model_name='reservation',
            index=models.Index(condition=models.Q(('state', 'completed'), _negated=True), fields=['state'], name='reservation_live'),
        ),
        migrations.AddConstraint(
            model_name='reservation',
            constraint=models.CheckConstraint(condition=models.Q(('slice_memory__gt', 0)), name='slice_has_a_size'),
        ),
        migrations.AddConstraint(
            model_name='reservation',
            constraint=models.CheckConstraint(condition=models.Q(('grant', None), ('state', 'assigned'), _negated=True), name='assigned_with_a_grant'),
        ),
        migrations.AddConstraint(
            model_name='reservation',
            constraint=models.CheckConstraint(condition=models.Q(('refused', False), ('state', 'completed'), _connector='OR'), name='refusal_is_final'),
        ),
    ]
