"""Django's settings, from FARM_* environment variables."""

import environ

env = environ.Env()

SECRET_KEY = env.str("FARM_SECRET_KEY", default="")
DATABASES = {"default": env.db_url("FARM_DATABASE_URL", default="postgres:///farmsite")}
INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.postgres",
    "sessions.access",
    "sessions",
    "layers",
]
AUTH_USER_MODEL = "farm_access.User"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
TIME_ZONE = "UTC"
