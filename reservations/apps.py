from django.apps import AppConfig

from sessions.providers import register


class ReservationsConfig(AppConfig):
    name = "reservations"

    def ready(self) -> None:
        from reservations.provider import ReservationProvider, SliceProvider

        register(ReservationProvider())
        register(SliceProvider())
