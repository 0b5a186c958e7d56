"""`farm doctor`: what is wrong with this server, and how to put it right. It mends nothing."""
