"""Device mode's clock, on the records that CUPTI gave on an H100."""

import enum
import json
import random
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from npb_kernels.devices import CannotTime
from npb_kernels.devices.calls import Activity, busy_seconds
from npb_kernels.devices.cuda.cupti import CuptiUnavailable, kernel_name, tracing

pytestmark = pytest.mark.linux
RECORDED = json.loads((Path(__file__).parent / "data/activity-h100.json").read_text())


class Cupti:
    """Replays the records of one call, through the functions of NVIDIA's package."""

    ActivityKind = enum.IntEnum("Kind", dict(MEMCPY=1, MEMSET=2, CONCURRENT_KERNEL=10, MEMCPY2=22))  # noqa: C408

    def __init__(self):
        self.enabled, self.buffered, self.subscribed, self.attached = set(), [], False, False
        self.activity_enable, self.activity_disable = self.enabled.add, self.enabled.remove

    def run(self, name, clock=time.time_ns, **changes):
        shift = clock() - RECORDED[name][0]["start"]
        for record in RECORDED[name]:
            if record["kind"] in self.enabled:
                times = {key: record[key] + shift for key in ("start", "end")}
                self.buffered.append(SimpleNamespace(**record | times | changes))

    def subscribe(self, callback, data):
        if self.subscribed:
            raise Exception("ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED (39)")
        self.subscribed = self.attached = True

    def unsubscribe(self, subscriber):
        self.subscribed = False

    def finalize(self):
        self.attached = False

    def get_device_id(self, context):
        return 0

    def activity_register_callbacks(self, requested, completed):
        self.completed = completed

    def activity_flush_all(self, flag):
        while self.buffered:  # in several buffers, and in no order
            self.completed([self.buffered.pop()])


@pytest.fixture
def cupti(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupti.cupti", replayer := Cupti())
    return replayer


def traced(cupti, name, **changes):
    with tracing() as trace:
        cupti.run(name, **changes)
        return trace.take()


@pytest.mark.parametrize(
    ("name", "count", "microseconds"),
    [
        ("triton", 1, 6.496),
        ("jax", 1, 24.736),
        ("training", 20, 590.083),  # spread over 1388, as the card waits for the host
        ("streams", 4, 402.978),  # which add up to 502
    ],
)
def test_a_call_takes_the_time_for_which_the_card_was_busy(cupti, name, count, microseconds):
    activities = traced(cupti, name)
    assert len(activities) == count
    assert busy_seconds(activities) == pytest.approx(microseconds / 1e6, rel=1e-9)


def test_busy_time_is_the_nanoseconds_that_anything_covers():
    draw = random.Random(0).randrange
    for _ in range(200):
        spans = [(start := draw(50), start + draw(20)) for _ in range(draw(8))]
        covered = {moment for span in spans for moment in range(*span)}
        assert busy_seconds(Activity("", *span, 0) for span in spans) == len(covered) / 1e9


def test_activities_are_named_and_described(cupti):
    named = {each.name: each for each in traced(cupti, "streams")}
    assert set(named) == {"softmax_rows", "spin_kernel", "copy to the device", "memset"}
    assert (named["softmax_rows"].threads, named["softmax_rows"].registers) == (32768 * 128, 52)
    training = {each.name for each in traced(cupti, "training")}
    assert "vectorized_elementwise_kernel<4, FillFunctor<float>, array<char*, 1ul> >" in training
    assert len(training) == len({each.get("name", each["kind"]) for each in RECORDED["training"]})
    assert kernel_name("_Z_not_a_symbol") == "_Z_not_a_symbol"


def test_each_call_gets_its_own_records_and_cupti_is_left_free(cupti):
    with tracing() as trace:
        cupti.run("training")
        trace.take()
        cupti.run("triton")
        assert [each.name for each in trace.take()] == ["softmax_rows"]
    assert not any([cupti.enabled, cupti.subscribed, cupti.attached])


def test_another_profiler_is_named_and_left_alone(cupti):
    cupti.subscribe(None, None)
    with pytest.raises(CuptiUnavailable, match="in use by another profiler"):
        traced(cupti, "triton")
    assert cupti.subscribed
    assert cupti.attached


def test_a_missing_package_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupti.cupti", None)
    with pytest.raises(CuptiUnavailable, match=r"pip install '\.\[cupti-cuda1[23]\]'"), tracing():
        pass


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"device_id": 1}, "ran softmax_rows on GPU 1, but this test times GPU 0"),
        ({"start": 0, "end": 0}, "no time for softmax_rows"),
        ({"clock": lambda: 2 * time.monotonic_ns() + 10**11}, "another profiler"),
    ],
)
def test_records_that_would_give_a_false_time_are_refused(cupti, changes, message):
    with pytest.raises(CannotTime, match=message):
        traced(cupti, "triton", **changes)
    assert not cupti.attached
