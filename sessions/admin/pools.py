"""Pools and limits: the two things that are made in the admin."""

from typing import Any

from django import forms
from django.contrib import admin
from django.utils import timezone

from sessions.access.actors import Actor
from sessions.access.admin_tools import (
    NamedAdmin,
    SettingsForm,
    WordsField,
    bulk_action,
    optional_text,
)
from sessions.access.bulk_actions import ActionPreview
from sessions.actions import limits, pools
from sessions.actions.limits import describe_loss, jobs_using
from sessions.api.limits import LimitSettingsSerializer
from sessions.api.pools import PoolSettingsSerializer
from sessions.common.values.units import format_cores
from sessions.common.wording import core_hours
from sessions.models import Limit, Pool
from sessions.usage.budgets import used_in_period


def _loss(ids: list[int], actor: Actor) -> ActionPreview:
    losses = {limit: describe_loss(jobs_using(limit)) for limit in Limit.objects.filter(pk__in=ids)}
    return ActionPreview(" ".join(f"{limit}: {loss}" for limit, loss in losses.items() if loss), {})


class PoolForm(SettingsForm):
    serializer = PoolSettingsSerializer
    create_row = staticmethod(pools.create_pool)
    update_row = staticmethod(pools.update_pool)
    name = forms.CharField()
    weight = forms.FloatField(initial=1, help_text="Its share of the farm, against other pools.")
    min_cores = forms.CharField(initial="0")
    max_cores = optional_text("Empty for no maximum.")
    priority = forms.IntegerField(initial=0)
    mode = forms.ChoiceField(choices=Pool.Mode.choices)
    preemptable = forms.BooleanField(required=False, initial=True)
    allows_reservations = forms.BooleanField(required=False, initial=True)
    members = WordsField(required=False, help_text="User names, with commas. Empty for anyone.")
    max_priority = forms.IntegerField(required=False, help_text="The most that an artist may ask.")
    budget = forms.FloatField(required=False, help_text="Core-hours in each period, if any.")
    budget_period = forms.ChoiceField(
        choices=Pool.Period.choices, initial=Pool.Period.MONTH, required=False
    )

    def clean_budget_period(self) -> str:
        return self.cleaned_data["budget_period"] or Pool.Period.MONTH

    def current(self, row: Pool) -> dict[str, Any]:
        return super().current(row) | {
            "min_cores": format_cores(row.min_millicores),
            "max_cores": format_cores(row.max_millicores),
        }


@admin.register(Pool)
class PoolAdmin(NamedAdmin):
    form = PoolForm
    list_display = ["name", "weight", "min_cores", "max_cores", "priority", "mode", "preemptable"]
    list_filter = ["mode", "preemptable"]
    readonly_fields = ["budget_used"]
    actions = [bulk_action("delete", "Delete pools", pools.delete_pool)]

    def budget_used(self, pool: Pool) -> str:
        return core_hours(used_in_period([pool], timezone.now())[pool.pk])

    def min_cores(self, pool: Pool) -> str:
        return format_cores(pool.min_millicores)

    def max_cores(self, pool: Pool) -> str:
        return format_cores(pool.max_millicores)


class LimitForm(SettingsForm):
    serializer = LimitSettingsSerializer
    create_row = staticmethod(limits.create_limit)
    update_row = staticmethod(limits.update_limit)
    name = forms.CharField()
    maximum = forms.IntegerField()
    held_back = forms.IntegerField(required=False, help_text="Seats kept for use outside the farm.")
    per = forms.ChoiceField(choices=Limit.Per.choices)

    def clean_held_back(self) -> int:
        return self.cleaned_data["held_back"] or 0


@admin.register(Limit)
class LimitAdmin(NamedAdmin):
    form = LimitForm
    list_display = ["name", "in_use", "maximum", "held_back", "per"]
    list_filter = ["per"]
    readonly_fields = ["in_use"]
    actions = [bulk_action("delete", "Delete limits", limits.delete_limit, terms=_loss)]

    def in_use(self, limit: Limit) -> int:
        seat = "host" if limit.per == Limit.Per.HOST else "grant"
        return limit.seats.values(seat).distinct().count()
