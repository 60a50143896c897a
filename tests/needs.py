"""Tie each of the fitter's constants to a test that fails without it."""

import sys
from functools import wraps
from inspect import signature
from unittest.mock import patch

import pytest


def needs(module, **wrong_values):
    """The test must pass, and must fail an assertion when any one of these constants has its wrong value."""

    def decorate(test):
        @wraps(test)
        def checked(*arguments, **keywords):
            test(*arguments, **keywords)
            for name, wrong in wrong_values.items():
                try:
                    run_with(module, name, wrong, lambda: test(*arguments, **keywords))
                except AssertionError:
                    continue
                pytest.fail(f"{test.__name__} passes with {name} = {wrong}, so it does not need it.")

        checked.__signature__ = signature(test)
        return checked

    return decorate


def run_with(module, name, value, function):
    """Call the function while the constant has this value, also in the modules that import it."""
    package = [each for key, each in sys.modules.items() if key.startswith("sigbook.")]
    users = [each for each in package if vars(each).get(name) is getattr(module, name)]
    patches = [patch.object(each, name, value) for each in users]
    try:
        forget(package)
        for each in patches:
            each.start()
        return function()
    finally:
        for each in patches:
            each.stop()
        forget(package)


def forget(package):
    """Empty the fitter's caches, which may hold what was computed from another value."""
    for module in package:
        for value in vars(module).values():
            if hasattr(value, "cache_clear") and value.__module__.startswith("sigbook.fitting"):
                value.cache_clear()
