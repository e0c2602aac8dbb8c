"""The replica theory. Start from equations.py: the other files solve what it states."""
