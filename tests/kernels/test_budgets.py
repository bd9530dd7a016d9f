"""What the plans ask of a card, from their own statements."""

import pytest

from npb_kernels.catalogue import BENCHMARKS, find_problem
from npb_kernels.limits import GIB, GTX_1060, H100

each_benchmark = pytest.mark.parametrize("name", BENCHMARKS)


@each_benchmark
@pytest.mark.parametrize("limits", [GTX_1060, H100], ids=["gtx1060", "h100"])
def test_class_c_fits_a_3_gb_card_but_for_ft(name, limits):
    most = 4.2 * GIB if name == "ft" else 2.5 * GIB
    assert find_problem(name, "C").plan(limits).device_bytes <= most


@each_benchmark
def test_class_d_fits_an_80_gb_card(name):
    assert find_problem(name, "D").plan(H100).device_bytes <= 70 * GIB


@each_benchmark
def test_no_timed_launch_would_trip_a_gtx_1060s_watchdog(name):
    flops, bandwidth = 60e9, 90e9  # half of the card's peaks
    for loop in find_problem(name, "C").plan(GTX_1060).loops:
        for launch in loop.body:
            assert 0 < launch.flops / flops + launch.traffic / bandwidth < 0.5, launch.kernel
