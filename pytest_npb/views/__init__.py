"""Findings and tables as text or HTML. A view selects no result and computes no ratio."""
