"""The app's named SQL."""

from pathlib import Path

from sessions.common.queries import Queries

FOLDER = Path(__file__).parent / "sql"

_rules = Queries(FOLDER / "rules.sql")
frames_sql = Queries(FOLDER / "frames.sql")
commands_sql = Queries(FOLDER / "commands.sql")
launches_sql = Queries(FOLDER / "launches.sql")
frame_changes_sql = Queries(FOLDER / "frame_changes.sql", _rules)
files_sql = Queries(FOLDER / "files.sql", Queries(FOLDER / "file_rules.sql"))
check_files_sql = Queries(FOLDER / "check_files.sql")
check_sql = Queries(FOLDER / "check.sql", _rules)
suspicions_sql = Queries(FOLDER / "suspicions.sql")
history_sql = Queries(FOLDER / "history.sql", _rules)
gates_sql = Queries(FOLDER / "gates.sql")
