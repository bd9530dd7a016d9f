"""EP's split into launches, and its parameter."""

import pytest
from support import OFF_CLASS, emulate, mismatches

from npb_kernels import ep
from npb_kernels.catalogue import find_problem
from npb_kernels.limits import GTX_1060


def test_uneven_launches_add_up_to_the_whole(monkeypatch):
    monkeypatch.setattr(ep, "CHUNKS_PER_MULTIPROCESSOR_AND_LAUNCH", 333)
    parameters, expected = OFF_CLASS["ep-1"]["parameters"], OFF_CLASS["ep-1"]["expected"]
    assert len(find_problem("ep", parameters).plan(GTX_1060).timed) == 3
    assert mismatches("ep", parameters, emulate("ep", parameters).values, expected) == []


@pytest.mark.parametrize("m", [15, 45, 20.0, True])
def test_a_bad_size_is_named(m):
    with pytest.raises(ValueError, match=r"^m must be"):
        find_problem("ep", {"m": m})
