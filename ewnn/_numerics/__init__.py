"""Machinery: quadrature, tables, roots and compiled loops. The book's equations are in model/ and theory/."""
