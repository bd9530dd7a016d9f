import pytest

from npb_kernels.devices.diagnosis import has_nvidia_card


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not has_nvidia_card():
        pytest.skip("needs an NVIDIA GPU")
