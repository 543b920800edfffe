from droidbench.progress import Task
from droidbench.record.device import Conditions
from droidbench.record.plan import Plan
from droidbench.session.heat import Heat


def heat(launches=8, **plan):
    return Heat(Plan(**plan), Conditions(temperature_c=30, thermal_status=0, caps_khz=(1800, 2800)), launches)


def cool(heat, celsius):
    """Wait on a clock that only moves in pauses. `celsius` gives the temperature at each second."""
    now = [0.0]

    def pause(seconds):
        now[0] += seconds

    heat.observe([Conditions(temperature_c=celsius(0))])
    return heat.cool(lambda: Conditions(temperature_c=celsius(now[0])), pause, Task(), 1e9, lambda: now[0])


def test_it_waits_until_the_phone_is_near_its_first_temperature():
    assert cool(heat(), lambda s: 32) == 0
    assert cool(cooled := heat(), lambda s: 45 - s) == 12 and cooled.gave_up is None
    assert cool(heat(max_temp_c=40), lambda s: 45 - s) == 5
    assert cool(heat(cooldown_s=0), lambda s: 90) == 0


def test_a_charging_phone_is_waited_for_once_and_only_while_it_cools():
    charging = heat()
    assert cool(charging, lambda s: max(37, 42 - s)) == 15
    assert "stopped falling" in charging.gave_up
    assert cool(charging, lambda s: 37.4) == 0


def test_each_wait_and_the_whole_run_s_waiting_are_capped():
    slow = heat(cooldown_s=20)
    assert [cool(slow, lambda s: 80 - s / 2) for _ in range(7)] == [20] * 5 + [0] * 2
    assert "ran out" in slow.gave_up


def test_throttling_shows_in_the_status_or_in_a_lowered_cap():
    assert heat().observe([None, Conditions(thermal_status=0, caps_khz=(1800, 2800))]) is None
    assert heat().observe([Conditions(thermal_status=2), Conditions(thermal_status=0)]) == "thermal status 2, moderate"
    assert "capped" in heat().observe([Conditions(thermal_status=0, caps_khz=(1800, 2000))])
