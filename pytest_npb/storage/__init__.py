"""Runs on disk: the file format, the store, other programs' output and shipped references."""
