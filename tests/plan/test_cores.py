"""Which cores a power mode gets on real chips, and what then repeats."""

import pytest

from droidbench.plan.cores import little_cores
from droidbench.prepare.duplicates import repeats
from droidbench.programs.stock import paddle_cores
from droidbench.record.device import Cluster, DeviceFacts
from droidbench.record.plan import Configuration
from tests.programs.jobs import job


def chip(*clusters):
    starts = [sum(each[0] for each in clusters[:index]) for index in range(len(clusters))]
    return tuple(
        Cluster(cpus=tuple(range(start, start + count)), max_khz=mhz * 1000, core=core)
        for start, (count, mhz, core) in zip(starts, clusters, strict=True)
    )


SD_870 = chip((4, 1805, "Cortex-A55"), (3, 2419, "Cortex-A77"), (1, 3187, "Cortex-A77"))
ELITE = chip((6, 3533, "Oryon"), (2, 4320, "Oryon"))


@pytest.mark.parametrize(
    ("clusters", "little"),
    [
        (SD_870, (0, 1, 2, 3)),
        (ELITE, ()),
        (chip((4, 1500, "Cortex-A53"), (4, 2001, "Cortex-A53")), (0, 1, 2, 3)),
        (chip((2, 1800, None), (1, 2400, None), (1, 3200, None)), (0, 1)),
        (chip((1, 4900, None), (1, 5000, None)), ()),
    ],
)
def test_little_cores_are_the_in_order_ones_or_else_the_slowest(clusters, little):
    assert little_cores(clusters) == little


@pytest.mark.parametrize(
    ("clusters", "asked", "cuts_threads", "skipped"),
    [
        (SD_870, [("high", 2), ("high", 4), ("high", 8)], True, [False, False, True]),
        (SD_870, [("high", 8), ("high", 6)], True, [True, False]),
        (SD_870, [("high", 4), ("high", 8)], False, [False, False]),
        (SD_870, [("low", 1), ("high", 1)], True, [False, False]),
        (ELITE, [("low", 1), ("high", 1)], True, [True, False]),
    ],
)
def test_of_configurations_that_would_run_alike_the_nearest_to_its_label_stays(clusters, asked, cuts_threads, skipped):
    configurations = [Configuration(power_mode=mode, threads=threads) for mode, threads in asked]
    reasons = repeats(configurations, DeviceFacts(id="phone", clusters=clusters), cuts_threads)
    assert [reason is not None for reason in reasons] == skipped


@pytest.mark.parametrize(
    ("mode", "cores", "is_big_little", "passed"),
    [("high", (7, 6), True, (8, 0)), ("high", (7, 6), False, (2, 3)), ("low", (0, 1), False, (2, 1))],
)
def test_paddles_programs_bind_themselves_only_where_their_rule_is_right(tmp_path, mode, cores, is_big_little, passed):
    fields = {"cores": cores, "little_cores": (0, 1), "is_big_little": is_big_little}
    asked = job(tmp_path, fields=fields, power_mode=mode, threads=8)
    assert (paddle_cores.threads(asked), paddle_cores.power_mode(asked)) == passed
