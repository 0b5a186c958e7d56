"""What a frame leaves in its tree must not steer the agent, which has more rights."""

import os

import pytest

from farmsite.agent.runner.unix.folders import UnixFolder


@pytest.fixture
def tree(tmp_path):
    (tmp_path / "secret").write_text("secret")
    path = str(tmp_path / "tree")
    folder = UnixFolder(path, path, (4242, 4242) if os.geteuid() == 0 else ())
    folder.make()
    yield folder
    folder.close()


@pytest.mark.parametrize("output", ["link", "above/secret", "pipe", "hard"])
def test_only_the_frames_own_plain_files_are_read(tree, tmp_path, output):
    if output == "hard" and os.geteuid():
        pytest.skip("only root can change account")
    (tmp_path / "tree/link").symlink_to("../secret")
    (tmp_path / "tree/above").symlink_to("..")
    (tmp_path / "tree/hard").hardlink_to(tmp_path / "secret")
    os.mkfifo(tmp_path / "tree/pipe")
    with pytest.raises(PermissionError):
        tree.open(output)


def test_nothing_is_written_through_a_link(tree, tmp_path):
    (tmp_path / "tree/link").symlink_to("../secret")
    (tmp_path / "tree/above").symlink_to("..")
    with os.fdopen(tree.create("link", False), "w") as file:
        file.write("upstream")
    with pytest.raises(OSError, match=r"Not a directory|Too many levels"):
        tree.create("above/secret", False)
    with pytest.raises(OSError, match=r"Not a directory|Too many levels"):
        tree.remove("above/secret")
    assert (tmp_path / "tree/link").read_text() == "upstream"
    assert (tmp_path / "secret").read_text() == "secret"
