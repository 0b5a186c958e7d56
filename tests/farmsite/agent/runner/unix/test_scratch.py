"""The folder that a root agent keeps outside its home, for frames of other accounts."""

import os
import shutil
import signal

import pytest

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="only root can change account")


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_it_goes_when_the_agent_stops(server, how):
    server.start_agent("--run-as=nobody")
    assert server.run("true")["cause"] == "succeeded"
    outside = (server.home / "outside").readlink()
    server.end_agent(how)
    assert not outside.exists()


def test_one_that_holds_files_stays_and_serves_the_next_agent(server):
    server.start_agent("--run-as=nobody")
    server.run("echo picture > kept")
    for how in (signal.SIGINT, signal.SIGKILL):
        server.end_agent(how)
        shutil.rmtree(server.home / "outside/private", ignore_errors=True)  # As tmpfiles would.
        server.start_agent("--run-as=nobody")
        assert server.run("cat kept")["log"] == b"picture\n"
