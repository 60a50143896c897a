pytest_plugins = ["tools.checks.plugin"]
