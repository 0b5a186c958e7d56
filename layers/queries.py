"""The app's named SQL."""

from pathlib import Path

from sessions.queries import Queries

FOLDER = Path(__file__).parent / "sql"

_rules = Queries(FOLDER / "rules.sql")
frames_sql = Queries(FOLDER / "frames.sql")
progress_sql = Queries(FOLDER / "progress.sql", _rules)
check_sql = Queries(FOLDER / "check.sql", _rules)
suspicions_sql = Queries(FOLDER / "suspicions.sql")
