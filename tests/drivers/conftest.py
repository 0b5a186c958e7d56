from tests.api.conftest import artist, colleague, wrangler

__all__ = ["artist", "colleague", "wrangler"]
