"""The forecast's named SQL, which shares the planner's rows and the dependencies' rules."""

from layers.queries import FOLDER
from sessions.common.queries import Queries
from sessions.snapshot import fragments

forecast_sql = Queries(FOLDER / "forecast.sql", fragments, Queries(FOLDER / "rules.sql"))
