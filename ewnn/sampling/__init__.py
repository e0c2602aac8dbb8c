"""Markov chain samplers of the posterior, and what is measured on their chains."""
