"""Cells that run in the reader's browser. The page "Contributing" says how the parts fit together."""
