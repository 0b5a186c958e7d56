from collections.abc import Mapping
from datetime import datetime
from functools import cached_property
from typing import Any

from django.db.models import OuterRef, Subquery, Sum
from django.db.models.functions import Coalesce
from django.utils import timezone
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import serializers

from sessions.access.models import User
from sessions.access.viewsets import EditableViewSet
from sessions.actions import pools as actions
from sessions.actions.pool_policy import may_submit, member_warnings
from sessions.common.api.filters import NameFilters
from sessions.common.values.fields import BlankIsNull, CoresField, NameField, StrictSerializer
from sessions.models import Demand, Grant, Pool
from sessions.planner.shares import pool_shares
from sessions.snapshot import take_snapshot
from sessions.usage.budgets import period_bounds, used_in_period
from sessions.usage.preemption import core_hours_lost

MOST_MEMBERS = 1000
LARGEST_BUDGET = 10**12


class BudgetField(BlankIsNull, serializers.FloatField):
    def to_internal_value(self, data: Any) -> float:
        if isinstance(data, bool) or not 0 <= super().to_internal_value(data) <= LARGEST_BUDGET:
            raise serializers.ValidationError(f"Give core-hours, from 0 to {LARGEST_BUDGET:,}.")
        return float(data)


class CeilingField(BlankIsNull, serializers.IntegerField):
    pass


class PeriodField(serializers.ChoiceField):
    """Null is the default period, so that a script can clear a budget and its period alike."""

    def validate_empty_values(self, data: Any) -> tuple[bool, Any]:
        return super().validate_empty_values(Pool.Period.MONTH if data is None else data)


class MembersField(serializers.ListField):
    """A list of names, or one text with commas between them. Null empties it."""

    child = NameField(validators=[User.username_validator])

    def validate_empty_values(self, data: Any) -> tuple[bool, Any]:
        return super().validate_empty_values([] if data is None else data)

    def to_internal_value(self, data: Any) -> list[str]:
        if isinstance(data, str):
            data = [name.strip() for name in data.split(",")] if data else []
        if isinstance(data, list) and len(data) > MOST_MEMBERS:
            self.fail("max_length", max_length=MOST_MEMBERS)
        return [User.normalize_username(name) for name in super().to_internal_value(data)]


class PoolSettingsSerializer(StrictSerializer):
    name = NameField()
    weight = serializers.FloatField(min_value=0.001, max_value=1_000_000, required=False)
    min_cores = CoresField(source="min_millicores", required=False, allow_zero=True)
    max_cores = CoresField(
        source="max_millicores", allow_zero=True, required=False, allow_null=True
    )
    priority = serializers.IntegerField(min_value=-(2**31), max_value=2**31 - 1, required=False)
    mode = serializers.ChoiceField(Pool.Mode.choices, required=False)
    preemptable = serializers.BooleanField(required=False)
    allows_reservations = serializers.BooleanField(required=False)
    members = MembersField(required=False, help_text="Who may submit here. Empty: anyone.")
    max_priority = CeilingField(
        min_value=0,
        max_value=100,
        required=False,
        allow_null=True,
        help_text="The most that an artist may ask for.",
    )
    budget = BudgetField(required=False, allow_null=True, help_text="Core-hours in each period.")
    budget_period = PeriodField(Pool.Period.choices, required=False)


class PoolSerializer(PoolSettingsSerializer):
    id = serializers.IntegerField()
    used_cores = CoresField(source="used_millicores", allow_zero=True)
    share = serializers.SerializerMethodField(help_text="The cores that it is entitled to now.")
    core_hours_lost = serializers.SerializerMethodField(help_text="Its work that was preempted.")
    budget_used = serializers.SerializerMethodField(help_text="Core-hours, in this period.")
    budget_renews_at = serializers.SerializerMethodField(help_text="When this period ends.")
    may_submit = serializers.SerializerMethodField(help_text="Whether you may.")
    warnings = serializers.SerializerMethodField(help_text="Members who are no active user.")

    @cached_property
    def _used(self) -> Mapping[int, float]:
        pools: Any = self.parent.instance if self.parent else [self.instance]
        return used_in_period(list(pools), timezone.now())

    def get_budget_used(self, pool: Pool) -> float:
        return round(self._used[pool.pk], 6)

    def get_budget_renews_at(self, pool: Pool) -> datetime:
        return period_bounds(pool.budget_period, timezone.now())[1]

    def get_may_submit(self, pool: Pool) -> bool:
        return may_submit(pool, self.context["actor"])

    def get_warnings(self, pool: Pool) -> list[str]:
        return member_warnings(pool)

    @cached_property
    def _shares(self) -> Mapping[int, float]:
        pools = pool_shares(take_snapshot())
        return {pool_id: float(pool.share) for pool_id, pool in pools.items()}

    def get_share(self, pool: Pool) -> float:
        return round(self._shares.get(pool.pk, 0) / 1000, 3)

    @cached_property
    def _lost(self) -> Mapping[int, float]:
        return core_hours_lost(timezone.now())

    def get_core_hours_lost(self, pool: Pool) -> float:
        return round(self._lost.get(pool.pk, 0), 6)


@extend_schema_view(
    destroy=extend_schema(
        description="Refused for `default`, and while the pool holds a job, or anything that runs."
    )
)
class PoolViewSet(EditableViewSet):
    """The groups between which the farm's cores are shared."""

    queryset = Pool.objects.annotate(
        used_millicores=Coalesce(
            Subquery(
                # What runs inside a reservation is counted in the reservation.
                Grant.objects.filter(session__pool=OuterRef("pk"), ended_at=None, parent=None)
                .values("session__pool")
                .annotate(used=Sum("millicores"))
                .values("used")
            ),
            0,
            output_field=Demand._meta.get_field("used_millicores"),
        )
    )
    serializer_class = PoolSerializer
    filterset_class = NameFilters
    settings_serializer = PoolSettingsSerializer
    create_row = staticmethod(actions.create_pool)
    update_row = staticmethod(actions.update_pool)
    delete_row = staticmethod(actions.delete_pool)
