"""Test the modules in the directory above tests/, and mark them by marks.toml."""

from pathlib import Path

import pytest

from linklab.errors import UserError
from linklab.grading.plugin import CheckCollector, MarkingPlugin
from linklab.grading.runner import Runner
from linklab.grading.scheme import read_scheme

HERE = Path(__file__).resolve().parent


def pytest_configure(config):
    if any(isinstance(plugin, CheckCollector) for plugin in config.pluginmanager.get_plugins()):
        return  # `linklab grade` registers its own plugin
    try:
        scheme = read_scheme(HERE / "marks.toml")
    except UserError as error:
        raise pytest.UsageError(error) from None
    config.pluginmanager.register(MarkingPlugin(Runner(HERE.parents[1], scheme)))
