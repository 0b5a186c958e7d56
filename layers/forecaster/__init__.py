"""Where forecasts are played, and how pages, requests and processes share one."""
