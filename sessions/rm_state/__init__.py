"""RM state: who holds what, what is on its way in or out, and who was refused."""
