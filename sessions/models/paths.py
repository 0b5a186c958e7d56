from django.db import models


class PathMapping(models.Model):
    """One folder, as each platform names it. Roots are spelled as `clean_root` leaves them."""

    name = models.CharField(max_length=255, unique=True)
    windows = models.TextField("Windows", blank=True)
    macos = models.TextField("macOS", blank=True)
    linux = models.TextField("Linux", blank=True)

    def __str__(self) -> str:
        return self.name
