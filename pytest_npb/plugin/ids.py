"""The ids of the NPB tests, and whether a session asks for any."""

import re

import pytest

TEST_ID = re.compile(r"(?:.*/)?npb::test_npb(?:\[(?P<case>.*?)(?:-gpu(?P<card>\d+))?\])?")


def chooses_cases(config: pytest.Config) -> bool:
    return any(config.getoption(key) is not None for key in ("npb", "npb_class", "npb_bench"))


def wants_npb_tests(config: pytest.Config) -> bool:
    given = chooses_cases(config) or config.getoption("npb_soak") is not None
    return given or any(map(TEST_ID.fullmatch, config.option.file_or_dir or ()))


def is_own_test(item: pytest.Item) -> bool:
    """Whether a user's test has this plugin's fixture or marker."""
    has_fixture = "gpu_benchmark" in getattr(item, "fixturenames", ())
    return has_fixture or item.get_closest_marker("vram") is not None
