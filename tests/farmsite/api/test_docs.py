from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.plumbing import ComponentRegistry

from farmsite.api.docs import EXAMPLES


def test_every_example_is_valid(artist, monkeypatch):
    serializers = {}
    register = ComponentRegistry.register

    def remember(registry, component):
        serializers[component.name] = component.object
        register(registry, component)

    monkeypatch.setattr(ComponentRegistry, "register", remember)
    schemas = SchemaGenerator().get_schema(public=True)["components"]["schemas"]
    artist.call("post", "jobs/", schemas["JobFile"]["example"], expect=201)
    for name, example in EXAMPLES.items():
        checked = type(serializers[name])(data=example, partial=name.startswith("Patched"))
        assert checked.is_valid(), (name, checked.errors)


def test_a_stranger_is_sent_to_sign_in(client, db):
    assert client.get("/api/docs/").url == "/sign-in/?next=/api/docs/"
