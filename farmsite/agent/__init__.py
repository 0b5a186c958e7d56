"""The agent: runs a host's grants as processes that outlive it. Imports no Django."""
