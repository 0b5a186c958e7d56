from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('farm_sessions', '0011_removing_index'),
    ]

    operations = [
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
                'constraints': [models.UniqueConstraint(fields=('name', 'label'), name='one_tally_each')],
            },
        ),
    ]
