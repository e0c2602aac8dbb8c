"""GAMP-RIE (App. G): message passing that reaches the error of the universal phase. Start from steps.py."""
