"""Whether a result is as accurate as the plan demands."""

import math
from collections.abc import Iterator

from droidbench.record.accuracy import Accuracy
from droidbench.record.base import Notice
from droidbench.record.launch import OutputCheck
from droidbench.record.plan import Plan


def cosine_text(cosine: float, most_digits: int = 7) -> str:
    """Rounded down, so that it never seems to meet a minimum that it misses, and with two digits past its nines."""
    digits = 4 if cosine >= 1 else max(4, min(most_digits, 1 - math.floor(math.log10(1 - cosine))))
    return f"{math.floor(round(cosine * 10**digits, 3)) / 10**digits:.{digits}f}"


def agreement_text(share: float) -> str:
    return f"{math.floor(round(share * 1000, 6)) / 10:.1f}%"


def shortfalls(plan: Plan, accuracy: Accuracy | None) -> Iterator[Notice]:
    """Each makes the result invalid. A minimum with no figure to hold to it is not met."""
    if accuracy is None:
        return
    if (least := plan.min_cosine) is not None:
        if accuracy.cosine_min is None:
            yield Notice(
                "inaccurate", f"No cosine can be had against {accuracy.reference}, so --min-cosine is not met."
            )
        elif accuracy.cosine_min < least:
            yield Notice(
                "inaccurate",
                f"Against {accuracy.reference}, the cosine of {accuracy.worst_output} is "
                f"{cosine_text(accuracy.cosine_min)} on {accuracy.worst_sample}, and --min-cosine is {least:.10g}.",
            )
    if (least := plan.min_agreement) is not None:
        if accuracy.top1_agreement is None:
            message = "No class scores were compared, so --min-agreement is not met. Other outputs take --min-cosine."
            yield Notice("inaccurate", message)
        elif accuracy.top1_agreement < least:
            yield Notice(
                "inaccurate",
                f"Its top class is that of {accuracy.reference} for {agreement_text(accuracy.top1_agreement)}, "
                f"and --min-agreement is {least * 100:.10g}%.",
            )


def token_shortfalls(plan: Plan, check: OutputCheck) -> Iterator[Notice]:
    if plan.kind != "llm" or (least := plan.min_agreement) is None:
        return
    if check.token_agreement is None:
        yield Notice("inaccurate", f"No tokens were compared, so --min-agreement is not met. {check.message}")
    elif check.token_agreement < least:
        yield Notice("inaccurate", f"{check.message} --min-agreement is {least * 100:.10g}%.")
