from django.apps import AppConfig


class SessionsConfig(AppConfig):
    name = "sessions"
    label = "farm_sessions"  # "sessions" belongs to django.contrib.sessions.
    verbose_name = "Resources"

    def ready(self) -> None:
        from sessions.actions import confinement, pool_policy  # noqa: F401 (they hear of users)
        from sessions.drivers.provider import RequestProvider
        from sessions.providers import register

        register(RequestProvider())
