"""The real settings, on a throwaway home: tests never touch the farm of whoever runs them."""

import atexit
import os
import shutil
import tempfile

for name in [name for name in os.environ if name.startswith("FARM_")]:
    if name != "FARM_POSTGRES_BIN":
        del os.environ[name]
os.environ["FARM_HOME"] = tempfile.mkdtemp(prefix="farm-tests-")
atexit.register(shutil.rmtree, os.environ["FARM_HOME"], ignore_errors=True)

from farmsite.settings import *  # noqa: E402, F403

DATABASES["default"]["TEST"] = {"TEMPLATE": "farmsite"}  # noqa: F405
SERVESTATIC_AUTOREFRESH = True  # Or each test client would first list every static file.
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
