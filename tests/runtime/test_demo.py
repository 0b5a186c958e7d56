import re

from PIL import Image

from farmsite.home import socket_directory


def test_the_demo_renders_from_an_empty_home_with_an_awkward_path(new_farm, tmp_path):
    folder = tmp_path / ("Zoë's farm, " + "long " * 20 + "name")
    farm = new_farm(start=False, seeded=False, folder=folder)
    result = farm.cli("demo", "--exit", "--port", farm.port, check=True, timeout=170)

    assert re.search(rf"^{farm.url}/sign-in/\S+$", result.stdout, re.MULTILINE)
    [animation] = farm.home.glob("demo/*/shot.gif")
    with Image.open(animation) as picture:
        assert picture.n_frames == 24
        assert len(picture.getcolors()) > 100
    assert not socket_directory(farm.home).exists()
