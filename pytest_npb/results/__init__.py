"""Results, their files and their comparison. Nothing here needs a GPU or a pytest session."""
