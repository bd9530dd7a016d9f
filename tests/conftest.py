import os
import sys

import pytest

from npb_kernels.devices import KINDS
from npb_kernels.devices.cache import cache_folder

# pytester moves HOME, which would give each test a cold compile cache.
os.environ["NPB_CACHE_DIR"] = str(cache_folder())


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not KINDS["cuda"].is_present():
        pytest.skip("needs an NVIDIA GPU")
    if item.get_closest_marker("linux") and sys.platform != "linux":
        pytest.skip("needs Linux")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """On Windows, a test that turns out to need the emulator is skipped."""
    report = yield
    said = f"{report.longrepr}{report.capstdout}"
    if sys.platform == "win32" and report.failed and "The emulated device runs on Linux" in said:
        report.outcome, report.longrepr = "skipped", (str(item.path), 0, "needs the emulator")
    return report
