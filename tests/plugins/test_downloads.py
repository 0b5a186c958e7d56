import ast
import io
import os
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

import farmsite
from tests.support.pages import watch_console

EXAMPLES = Path(__file__).parents[2] / "examples"
SCRIPT = """
import datetime, pathlib, sys
sys.path.insert(0, ".")
from farmsite_client import ApiError, Client, Job, literal

farm = Client()
job = Job("from 3.9", workdir=pathlib.Path.cwd(), deadline=datetime.datetime(2099, 1, 1))
first = job.add_layer("a", ["touch", "a{frame}"], frames=range(1, 6, 2))
hour = datetime.timedelta(hours=1)
job.add_layer("b", ["touch", literal("{end}")], depends=[first], timeout=hour)
done = farm.wait(farm.submit(job)["id"], timeout=60)
print(done["state"], len(list(farm.each("frames/", job=done["id"], page_size=3))))
with farm.session("from 3.9") as session:
    session.request(1, cores=1)
    print(session.next_event(60)["kind"])
try:
    farm.submit(Job("empty"))
except ApiError as error:
    print(error)
"""


def oldest_python():
    """A working Python 3.9, or else this one."""
    pyenv = Path(os.environ.get("PYENV_ROOT", "~/.pyenv")).expanduser()
    for python in filter(
        None, [*pyenv.glob("versions/3.9.*/bin/python"), shutil.which("python3.9")]
    ):
        if subprocess.run([python, "-V"], capture_output=True).returncode == 0:
            return python
    return sys.executable


@pytest.fixture(scope="module")
def client_source(farm):
    return farm.get("/plugins/farmsite_client.py", user="artist")


def test_the_client_is_python_3_9_and_its_standard_library(client_source):
    nodes = list(ast.walk(ast.parse(client_source, feature_version=(3, 9))))
    modules = [name.name for node in nodes if isinstance(node, ast.Import) for name in node.names]
    modules += [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    assert "http.client" in modules
    assert {module.partition(".")[0] for module in modules} <= sys.stdlib_module_names


def test_the_downloaded_client_runs_alone(farm, client_source, tmp_path):
    (tmp_path / "farmsite_client.py").write_text(client_source)
    login = {"FARM_URL": farm.url, "FARM_TOKEN": farm.token("admin")}  # The folder is private.
    command = [oldest_python(), "-I", "-S", "-c", SCRIPT]
    run = subprocess.run(command, cwd=tmp_path, env=login, capture_output=True, text=True)
    expected = ["succeeded 4", "granted", "layers: A job needs a layer, or a driver."]
    assert run.stdout.splitlines() == expected, run.stderr
    assert {"a1", "a3", "a5", "{end}"} <= {file.name for file in tmp_path.iterdir()}


def test_the_add_on_bundles_that_client_and_has_the_farms_version(farm, client_source):
    content = farm.request("GET", "/plugins/farmsite_blender.zip").content
    add_on = zipfile.Path(io.BytesIO(content), "farmsite_blender/")
    assert (add_on / "client.py").read_text() == client_source
    manifest = tomllib.loads((add_on / "blender_manifest.toml").read_text())
    assert manifest["version"] == farmsite.__version__
    assert (
        f'"version": ({farmsite.__version__.replace(".", ", ")})'
        in (add_on / "__init__.py").read_text()
    )


def test_the_page_gives_an_artist_the_add_on(farm, page):
    errors = watch_console(page)
    page.goto(farm.sign_in_url("artist"))
    page.get_by_role("button", name="More").click()
    page.get_by_role("link", name="Plugins").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download farmsite_blender.zip").click()
    assert zipfile.is_zipfile(download.value.path())
    assert errors == []


@pytest.mark.parametrize(
    ("program", "words"),
    [("maya", "-s 1001 -e 1005"), ("houdini", "-f 1001"), ("nuke", "-F 1001-1010x1")],
)
def test_an_example_passes_a_dry_run(farm, program, words):
    assert (
        words in farm.cli("submit", EXAMPLES / program / "job.yaml", "--dry-run", check=True).stdout
    )
