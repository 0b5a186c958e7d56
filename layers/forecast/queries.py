"""The forecast's named SQL, which shares the planner's rows and the dependencies' rules."""

from layers.queries import FOLDER
from sessions.common.queries import Queries
from sessions.snapshot import fragments

_rules = (Queries(FOLDER / name) for name in ("rules.sql", "forecast_rules.sql"))
forecast_sql = Queries(FOLDER / "forecast.sql", fragments, *_rules)
