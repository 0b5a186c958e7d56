"""The accounts' tables, which only the farm writes. The Usage page adds them up."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest

from sessions import models
from sessions.access.admin_tools import ReadOnlyAdmin
from sessions.models.accounts import TOTALS


@admin.register(
    *TOTALS,
    models.UsageDay,
    models.UncountedGrant,
    models.RemovedGrant,
    models.FormerLabels,
    models.FormerName,
)
class AccountsAdmin(ReadOnlyAdmin):
    sortable_by = ["id"]

    def get_list_display(self, request: HttpRequest) -> list[Any]:
        return [field.attname for field in self.model._meta.fields]
