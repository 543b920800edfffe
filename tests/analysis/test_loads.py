import pytest
from msgspec.structs import replace

from tests.records import launch, only, soak, steady


def test_load_first_inference_and_a_cold_kernel_cache_are_kept_apart():
    cold = launch("c", [999], purpose="cold", kernel_cache="cold", init_ms=600.0, first_ms=2000.0)
    timing = only([cold, *steady("c", 10, noise=0, kernel_cache="warm", init_ms=40.0, warmup_ms=(70.0, 11.0))]).timing
    assert (timing.cold_init_ms, timing.cold_first_ms) == (600, 2000)
    assert (timing.init_ms, timing.first_ms, timing.latency_ms, timing.spread.max_ms) == (40, 70, 10, 10)


def test_a_long_launch_gives_sustained_speed_and_time_to_throttle():
    load = only([soak("c")]).load
    assert (load.opening_ms, load.sustained_ms) == pytest.approx((20, 30), rel=0.01)
    assert (load.window_s, load.throttled_after_s, load.slowed_after_s) == pytest.approx((60, 240, 240))


def test_a_launch_that_keeps_its_speed_never_throttles():
    load = only([launch("c", [20] * 900, starts_s=tuple(index / 10 for index in range(900)))]).load
    assert (load.throttled_after_s, load.slowed_after_s) == (None, None)
    assert load.window_s == pytest.approx(30, rel=0.01)


def test_missed_deadlines_are_summed_over_launches():
    every = [launch("c", [5], block, deadlines=100, missed_deadlines=missed) for block, missed in enumerate((0, 30))]
    assert only(every).load.missed_share == 0.15


def test_energy_is_power_times_time_over_rounds():
    energy = only([soak("c")]).energy
    assert (energy.power_w, energy.per_inference_mj) == pytest.approx((4, 400), rel=0.001)


@pytest.mark.parametrize("plugged", [True, None])
def test_there_is_no_energy_unless_the_phone_is_known_to_be_unplugged(plugged):
    long = soak("c")
    during = tuple(replace(each, battery=replace(each.battery, plugged=plugged)) for each in long.during)
    assert only([replace(long, during=during)]).energy is None
