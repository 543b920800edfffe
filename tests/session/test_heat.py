from droidbench.progress import Task
from droidbench.record.device import Conditions
from droidbench.record.launch import Launch
from droidbench.record.plan import Configuration, Plan
from droidbench.session.heat import Heat
from droidbench.session.throttling import Throttling

ASKED = {"a": Configuration(threads=1), "b": Configuration(threads=1), "more": Configuration(threads=4)}


def heat(launches=8, **plan):
    return Heat(Plan(**plan), Conditions(temperature_c=30, thermal_status=0, caps_khz=(1800, 2800)), launches)


def cool(heat, celsius, status=lambda s: 0):
    """Wait on a clock that only moves in pauses. `celsius` gives the temperature at each second."""
    now = [0.0]

    def pause(seconds):
        now[0] += seconds

    def read():
        return Conditions(temperature_c=celsius(now[0]), thermal_status=status(now[0]))

    heat.latest = read()
    return heat.cool(read, lambda reading: Throttling(ASKED).at_rest(reading, None), pause, Task(), 1e9, lambda: now[0])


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


def test_a_raised_status_is_waited_out_however_slowly_the_phone_cools():
    assert cool(slow := heat(), lambda s: 33 - s / 40, lambda s: int(s < 40)) == 40 and slow.gave_up is None


def test_a_longer_cooldown_waits_for_a_slower_fall():
    assert cool(heat(), lambda s: 36 - s / 40) == 10
    assert cool(heat(cooldown_s=600), lambda s: 36 - s / 40) == 120


def launch(before, after, case="a", clusters=(1,), status=0, screen=True):
    """The caps are the big cluster's, in MHz, and the little one's are half of them."""
    before, after = (
        Conditions(caps_khz=(mhz * 500, mhz * 1000), thermal_status=status, screen_on=screen) for mhz in (before, after)
    )
    return Launch(case=case, before=before, after=after, clusters=clusters)


def throttled(*launches):
    throttling = Throttling(ASKED)
    return [bool(throttling.observe(each)) for each in launches]


def test_throttling_shows_in_the_status_or_in_a_later_drop():
    assert Throttling(ASKED).observe(launch(2800, 2800, status=2)) == "thermal status 2, moderate"
    assert throttled(launch(2800, 2800), launch(2800, 2000), launch(2000, 2000, "b")) == [False, True, True]


def test_a_cap_under_load_is_learnt_and_a_drop_below_it_is_still_throttling():
    launches = [launch(4320, 2900), launch(4320, 2438), launch(2438, 2438), launch(4320, 2438), launch(4320, 1900)]
    assert throttled(*launches) == [False, False, False, False, True]


def test_more_threads_may_meet_a_lower_cap():
    assert throttled(launch(2800, 2800), *[launch(2800, 2400, "more")] * 2) == [False] * 3


def test_a_load_is_learnt_once_whatever_its_model_and_excuses_no_other():
    assert throttled(launch(2800, 2600), launch(2800, 2450, "b"), launch(2800, 2450)) == [False, True, True]
    assert throttled(launch(2800, 2800), launch(2800, 2400, "more"), launch(2800, 2400)) == [False, False, True]


def test_a_hot_launch_teaches_nothing():
    assert throttled(launch(2800, 2000, status=1), launch(2800, 2800), launch(2800, 2000)) == [True, False, True]


def test_the_caps_with_the_screen_off_are_not_heat():
    assert throttled(launch(2800, 2800), launch(1700, 1700, screen=False), launch(2800, 1700)) == [False, False, True]
