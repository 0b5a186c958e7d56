"""Django's settings, from the FARM_* environment variables that docs/admins/settings.md lists."""

import os
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured

from farmsite import __version__, home
from farmsite.settings import environment
from farmsite.settings.api import *  # noqa: F403
from farmsite.settings.files import *  # noqa: F403
from farmsite.settings.pages import *  # noqa: F403
from farmsite.settings.proxies import *  # noqa: F403

FARM_VERSION = __version__
FARM_HOME = home.farm_home()
FARM_LISTENS_ON = "127.0.0.1"  # Not a variable: `farm web` sets it from its socket.
FARM_STOP_GRACE = environment.seconds("FARM_STOP_GRACE", 10)
FARM_HOST_TIMEOUT = environment.seconds("FARM_HOST_TIMEOUT", 300, minimum=1)
FARM_FINISHED_JOBS_READONLY = environment.switch("FARM_FINISHED_JOBS_READONLY")
FARM_PREEMPT_MINIMUM_AFTER = environment.seconds("FARM_PREEMPT_MINIMUM_AFTER", 180)
FARM_PREEMPT_SHARE_AFTER = environment.seconds("FARM_PREEMPT_SHARE_AFTER", 300)
FARM_PREEMPT_INTERVAL = environment.seconds("FARM_PREEMPT_INTERVAL", 60)
FARM_PREFERRED_HOST_WAIT = environment.seconds("FARM_PREFERRED_HOST_WAIT", 0)
FARM_PREFERRED_RACK_WAIT = environment.seconds("FARM_PREFERRED_RACK_WAIT", 0)
FARM_BURST_INTERVAL = environment.seconds("FARM_BURST_INTERVAL", 5, minimum=0.1)
if FARM_BURST_INTERVAL > 60:  # A lock's holder that is silent for long is taken to be frozen.
    raise ImproperlyConfigured("FARM_BURST_INTERVAL must be 60 seconds or less.")
FARM_KEEP_LOGS = environment.retention("FARM_KEEP_LOGS", "30d")
FARM_KEEP_JOBS = environment.retention("FARM_KEEP_JOBS", "180d")
FARM_KEEP_AUDIT = environment.retention("FARM_KEEP_AUDIT", "730d")
FARM_DEFAULT_ALLOTMENT = environment.optional_size("FARM_DEFAULT_ALLOTMENT")
FARM_DRIVER_RESERVATION = environment.size("FARM_DRIVER_RESERVATION", "2G")
FARM_DRIVER_SLICE = environment.size("FARM_DRIVER_SLICE", "400M")
if not 0 < FARM_DRIVER_SLICE <= FARM_DRIVER_RESERVATION:
    raise ImproperlyConfigured(
        "FARM_DRIVER_SLICE must be above 0 and within FARM_DRIVER_RESERVATION."
    )
FARM_SUBMISSION_HOOK = os.environ.get("FARM_SUBMISSION_HOOK", "").strip()
FARM_SUBMISSION_HOOK_TIMEOUT = environment.seconds("FARM_SUBMISSION_HOOK_TIMEOUT", 10, minimum=0.1)
FARM_PUBLIC_URL = environment.site_url("FARM_PUBLIC_URL")

_mail_server = environment.mail_server()
globals().update(_mail_server)
FARM_SENDS_EMAIL = bool(_mail_server)
DEFAULT_FROM_EMAIL = os.environ.get("FARM_EMAIL_FROM", "").strip() or "farmsite@localhost"
EMAIL_TIMEOUT = 5

DEBUG = False
SECRET_KEY = os.environ.get("FARM_SECRET_KEY") or home.secret_key()
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *environment.names("FARM_ALLOWED_HOSTS")]
CSRF_TRUSTED_ORIGINS = environment.names("FARM_TRUSTED_ORIGINS")

# No pool here: django-q2 forks, and its workers would share the pool's sockets.
DATABASES = {"default": environment.database()}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
AUTH_USER_MODEL = "farm_access.User"
TIME_ZONE = environment.time_zone("FARM_TIME_ZONE")
USE_I18N = False

INSTALLED_APPS = [
    "farmsite.dashboard",
    "farmsite.dashboard.apps.AdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.postgres",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "axes",
    "channels",
    "csp",
    "django_filters",
    "django_htmx",
    "django_q",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "drf_standardized_errors",
    "rest_framework",
    "servestatic",
    "sessions.access",
    "sessions",
    "sessions.burst",
    "reservations",
    "layers",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "servestatic.middleware.ServeStaticMiddleware",
    "sessions.access.encryption.secure_cookies",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "axes.middleware.AxesMiddleware",
    "farmsite.middleware.time_zones",
    "farmsite.middleware.WaitOutsideThePool",
    "farmsite.middleware.on_one_thread",
]
if FARM_SIGN_ON_HEADER:  # noqa: F405
    MIDDLEWARE.insert(-1, "sessions.access.sign_on.SignOnMiddleware")
    # First, so that a colleague's wrong passwords lock nobody out of single sign-on.
    AUTHENTICATION_BACKENDS.insert(0, "django.contrib.auth.backends.RemoteUserBackend")  # noqa: F405
ROOT_URLCONF = "farmsite.urls"
ASGI_APPLICATION = "farmsite.asgi.application"

# A wheel carries templates/, static/ and plugins/ in the package; a checkout has them beside it.
_package = Path(__file__).resolve().parent.parent
_assets = _package if (_package / "static").is_dir() else _package.parent
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_assets / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
PLUGINS_DIR = _assets / "plugins"
STATIC_URL = "/static/"
STATICFILES_DIRS = [_assets / "static"]
SERVESTATIC_USE_FINDERS = True

Q_CLUSTER = {
    "name": "farmsite",
    "label": "Task queue",
    "orm": "default",
    "broker_class": "farmsite.runtime.broker.ListeningBroker",
    "poll": 0,
    "guard_cycle": 10,
    "workers": 2,
    "save_limit": -1,
    "catch_up": False,  # After an outage, a schedule runs once.
    "timeout": 3600,
    "retry": 3660,
    "ack_failures": True,  # A command's own row says whether it must run again.
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"line": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "line"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"level": "ERROR"},
        "psycopg.pool": {"level": "ERROR"},
        **{name: {"level": "INFO"} for name in ("farmsite", "layers", "reservations", "sessions")},
    },
}
