"""Webhooks and e-mail. A delivery's row is the truth, and django-q2 is its motor."""
