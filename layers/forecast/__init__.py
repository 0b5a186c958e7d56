"""When jobs will finish: the planner, played forward over one reading of the farm.

`reading.read_farm` gives a `Farm`, `changes.changed` alters one, and `play.play` turns one into a
`Forecast`. Only the reading needs Django.
"""
