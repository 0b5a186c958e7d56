import gc
import platform
import shutil
import sys
from contextlib import ExitStack, closing, suppress

import pytest
from django.conf import settings

from farmsite.runtime.postgres import Cluster
from farmsite.runtime.processes import collect_garbage_rarely
from tests.support.api import caller
from tests.support.browser import chromium
from tests.support.database import seed_database
from tests.support.farm import Farm
from tests.support.ledger import assert_consistent
from tests.support.wine import Wine

# Whole systems and exhaustive walks, which `scripts/test --long` runs. The longest come first, so
# that no worker ends on one alone.
LONG = """
    tests/sessions/access/test_routes.py
    tests/upgrade/test_first_release.py
    tests/failover/test_failover.py
    tests/farmsite/agent/runner/windows/test_under_wine.py
    tests/farmsite/agent_wheel/test_windows_line.py
    tests/sessions/access/test_fuzzing.py
    tests/farmsite/runtime/test_backup.py
    tests/farmsite/runtime/test_postgres_versions.py
    tests/farmsite/runtime/test_tls.py
    tests/layers/store/test_s3.py
    tests/layers/jobfile/templates/test_farm.py
    tests/farmsite/agent/files/test_travelling.py
    tests/plugins/test_blender_packing.py
    tests/plugins/test_blender_scenes.py
    tests/plugins/test_blender_layers.py
    tests/sessions/burst/test_real_slurm.py
    tests/layers/commands/test_farm.py
    tests/farmsite/agent_wheel/test_joining.py
    tests/farmsite/demo/test_demo.py
    tests/farmsite/dashboard/test_job.py
    tests/farmsite/dashboard/test_desk.py
    tests/farmsite/dashboard/test_attention.py
    tests/examples/test_blender.py
    tests/farmsite/agent/openjd/test_as_openjd_run.py
    tests/farmsite/agent/openjd/test_blender_adaptor.py
    tests/plugins/test_blender_worker.py
    tests/layers/lifecycle/test_state_machine.py
    tests/farmsite/dashboard/test_jobs.py
    tests/farmsite/dashboard/test_pictures.py
    tests/faults/test_sick_hosts.py
    tests/farmsite/dashboard/test_hosts.py
    tests/farmsite/dashboard/test_files.py
    tests/sessions/rm_state/test_page.py
    tests/farmsite/agent/idle/test_windows.py
""".split()  # noqa: SIM905


@pytest.hookimpl(wrapper=True)  # Marks before `-m` selects, and sorts after pytest-django has.
def pytest_collection_modifyitems(items):
    def place(item):
        name = item.nodeid.partition("::")[0]
        return LONG.index(name) if name in LONG else len(LONG)

    for item in items:
        if place(item) < len(LONG):
            item.add_marker("long")
    yield
    with_processes = {item.path for item in items if "tmp_path_factory" in item.fixturenames}
    items.sort(key=lambda item: (place(item), item.path not in with_processes))


def pytest_collection_finish():
    collect_garbage_rarely()


def pytest_sessionfinish():
    gc.unfreeze()  # Or OpenImageIO reports its frozen objects as leaks.


@pytest.fixture(scope="session")
def django_db_modify_db_settings():
    """pytest-django asks for this before it makes the test database: one cluster per process."""
    seed_database(settings.FARM_HOME)
    with Cluster(settings.FARM_HOME).running():
        yield


@pytest.fixture
def checked(request):
    """The database, and `farm check` at the test's end."""
    transactional = "transactional_db" in request.fixturenames
    request.getfixturevalue("transactional_db" if transactional else "db")
    yield
    assert_consistent()


def _farms(tmp_path_factory):
    with ExitStack() as cleanup:

        def make(*, start=True, folder=None, **options):
            farm = Farm(folder or tmp_path_factory.mktemp("farm"), **options)
            cleanup.callback(shutil.rmtree, farm.home / "postgres", ignore_errors=True)
            cleanup.callback(farm.close)
            return farm.start() if start else farm

        yield make


@pytest.fixture
def new_farm(tmp_path_factory):
    """Makes farms for this test alone: `new_farm(env={...}, agent=False)`."""
    yield from _farms(tmp_path_factory)


@pytest.fixture(scope="module")
def new_module_farm(tmp_path_factory):
    """Like `new_farm`, for a module's own shared fixture."""
    yield from _farms(tmp_path_factory)


@pytest.fixture(scope="session")
def shared_farm(tmp_path_factory):
    for make in _farms(tmp_path_factory):
        shared = make(agent=False)
        shared.add_agent("local", cores=8, memory="16G")
        yield shared


@pytest.fixture(scope="module")
def farm(shared_farm):
    """One farm for every test that leaves it as it found it. Its host is `local`, of 8 cores."""
    yield shared_farm
    # Frames that a failed test left running would fail other files' tests too.
    for job in shared_farm.list("jobs/?state=active"):
        shared_farm.request("POST", f"jobs/{job['id']}/kill/", {})
    with suppress(AssertionError):  # Only a tidy-up: a test that needs the room will say so.
        shared_farm.wait_for(lambda: not shared_farm.host("local")["used_cores"], timeout=15)


@pytest.fixture(scope="module")
def wine():
    """A Windows machine for the file, which belongs in LONG."""
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        pytest.skip("Windows' Python needs Wine on x86-64 Linux.")
    with closing(Wine()) as machine:
        yield machine


@pytest.fixture(scope="module")
def browser():
    # Not for the whole session: while Playwright's event loop runs, Django refuses ORM calls
    # and asyncio.run() fails.
    with chromium() as running:
        yield running


@pytest.fixture
def page(browser):
    with browser.new_context(viewport={"width": 1400, "height": 900}) as context:
        yield context.new_page()


@pytest.fixture
def artist(db):
    return caller("ada", "artist")


@pytest.fixture
def colleague(db):
    return caller("bo", "artist")


@pytest.fixture
def wrangler(db):
    return caller("wren", "wrangler")


@pytest.fixture
def admin(db):
    return caller("root", "admin")
