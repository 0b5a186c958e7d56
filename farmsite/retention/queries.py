from pathlib import Path

from sessions.queries import Queries

sql = Queries(Path(__file__).parent / "retention.sql")
