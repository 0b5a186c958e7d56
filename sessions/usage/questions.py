"""A question about use, as the REST API and the page are asked it."""

from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import Any

from django.utils import timezone
from django.utils.dateparse import parse_date
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from sessions.common.values.fields import StrictSerializer, suggestion
from sessions.common.values.moments import parse_moment
from sessions.common.values.units import parse_duration
from sessions.usage.totals import EARLIEST, GROUPS, LATEST, Question

MOST_VALUES = 1000  # Of one filter.


@extend_schema_field(OpenApiTypes.STR)
class DayOrMomentField(serializers.CharField):
    def __init__(self, help_text: str) -> None:
        super().__init__(default="", allow_blank=True, max_length=200, help_text=help_text)

    def run_validation(self, data: Any = serializers.empty) -> date | datetime | None:
        if not (text := super().run_validation(data)):
            return None
        try:
            return _in_range(_day_or_moment(text))
        except ValueError as error:
            forms = "Give a date like 2030-01-31, a time, or a duration before now like 8h."
            raise serializers.ValidationError(f"{forms} {error}") from None


def _day_or_moment(text: str) -> date:
    try:
        if day := parse_date(text):
            return day
    except ValueError as error:
        raise ValueError(f"That is not a date: {error}.") from None
    if text[-1].isalpha():  # A bare 2030 is no number of seconds.
        with suppress(ValueError):
            return timezone.now() - timedelta(seconds=parse_duration(text))
    return parse_moment(text, past=True)


def _in_range(when: date) -> date:
    """Scripts write 0001-01-01 and 9999-12-31 for no bound, and a day past those overflows."""
    if when.year <= EARLIEST.year:
        return date(EARLIEST.year + 1, 1, 1)
    return date(LATEST.year - 2, 1, 1) if when.year >= LATEST.year - 2 else when


def _any_of(child: serializers.Field, help_text: str) -> serializers.ListField:
    return serializers.ListField(
        child=child, required=False, max_length=MOST_VALUES, help_text=f"{help_text} Repeatable."
    )


def _names(help_text: str) -> serializers.ListField:
    return _any_of(serializers.CharField(allow_blank=True), help_text)


class QuestionSerializer(StrictSerializer):
    group_by = _names(f"Any of {', '.join(GROUPS)}, with commas between. With none, one total.")
    since = DayOrMomentField("The first day, or a time, or a duration before now.")
    until = DayOrMomentField("The last day, which is included, or a time or a duration.")
    show = _names("Only this show. If empty, the work that names none.")
    shot = _names("Only this shot. If empty, the work that names none.")
    user = _names("Only this user.")
    pool = _names("Only this pool.")
    host = _names("Only this host.")
    day = _any_of(serializers.DateField(), "Only this day.")

    def validate_group_by(self, given: list[str]) -> list[str]:
        names = [name.strip() for text in given for name in text.split(",") if name.strip()]
        for name in names:
            if name not in GROUPS:
                known = f"Use is grouped by any of {', '.join(GROUPS)}."
                raise serializers.ValidationError(f"{known}{suggestion(name, GROUPS)}")
        return list(dict.fromkeys(names))


def question_of(query: dict[str, Any]) -> Question:
    """From what `QuestionSerializer` has validated."""
    filters = {name: query[name] for name in GROUPS if query.get(name)}
    return Question(query.get("group_by", []), query["since"], query["until"], filters)
