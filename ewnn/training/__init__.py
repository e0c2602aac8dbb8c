"""Learners that follow a gradient: Adam, the search for the teacher, and kernel ridge regression."""
