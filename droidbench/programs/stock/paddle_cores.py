"""Give Paddle Lite's own programs the cores that every other runtime gets.

Its rule for big cores leaves one or two on chips with three clusters. It also picks kernels for the core that it takes
itself to be on, which is a big one under no-bind. So it binds itself to little cores, and is bound to any others.
"""

from droidbench.programs import stock
from droidbench.programs.base import Job
from droidbench.record.base import POWER_MODES


class PaddleProgram(stock.Stock):
    cuts_threads = True

    def needs_taskset(self, job: Job) -> bool:
        return _is_bound(job)


def _is_bound(job: Job) -> bool:
    return bool(job.cores) and not job.is_big_little and not job.is_on_little_cores


def threads(job: Job) -> int:
    asked = stock.threads(job)
    return asked if job.is_big_little else min(asked, len(job.cores) or asked)


def power_mode(job: Job) -> int:
    return POWER_MODES.index("no-bind" if _is_bound(job) else job.configuration.power_mode or "high")
