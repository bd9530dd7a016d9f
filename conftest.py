# Lets the plugin work from a checkout that is not installed.
pytest_plugins = ["pytest_npb.plugin", "pytester"]
