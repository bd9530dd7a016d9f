import os

import pytest

from npb_kernels.devices.cache import cache_folder
from npb_kernels.devices.diagnosis import has_nvidia_card

# pytester moves HOME, which would give each test a cold compile cache.
os.environ["NPB_CACHE_DIR"] = str(cache_folder())


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not has_nvidia_card():
        pytest.skip("needs an NVIDIA GPU")
