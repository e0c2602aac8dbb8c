"""Grids of simulations: how they are described, run and stored."""
