"""--pixels: the numbers that an image's pixels become."""

import re
from dataclasses import dataclass, replace

from droidbench.errors import UsageError
from droidbench.plan import values

DEFAULT = "0..1"
EXAMPLES = (DEFAULT, "-1..1", "0..255", "imagenet")
_NUMBER = r"-?(?:[0-9]{1,9}(?:\.[0-9]+)?|\.[0-9]+)"
_PART = re.compile(
    rf"(?P<low>{_NUMBER})\.\.(?P<high>{_NUMBER})|(?P<key>mean|std)=(?P<each>{_NUMBER}(?:,{_NUMBER},{_NUMBER})?)|rgb|bgr"
)
_IMAGENET = "mean=0.485,0.456,0.406:std=0.229,0.224,0.225"


@dataclass(frozen=True)
class Pixels:
    """Black is `low` and white is `high`. Then the mean is taken off, and the rest is divided by `std`."""

    low: float = 0
    high: float = 1
    mean: tuple[float, ...] = (0,)  # one for all, or one for each of the model's channels
    std: tuple[float, ...] = (1,)
    bgr: bool = False


def parse_pixels(text: str) -> Pixels:
    found = Pixels()
    for part in text.lower().replace(" ", "").replace("imagenet", _IMAGENET).split(":"):
        if not (read := _PART.fullmatch(part)):
            raise UsageError(
                f"--pixels cannot be {text!r:.80}.",
                f"Give one of {', '.join(EXAMPLES)}, or parts like 0..255:bgr:mean=104,117,123:std=58.",
            )
        if read["low"]:
            found = replace(found, low=float(read["low"]), high=float(read["high"]))
        elif read["key"]:
            numbers = tuple(map(float, read["each"].split(",")))
            found = replace(found, mean=numbers) if read["key"] == "mean" else replace(found, std=numbers)
        else:
            found = replace(found, bgr=part == "bgr")
    if found.low == found.high or 0 in found.std:
        raise UsageError(f"--pixels {text} leaves nothing of an image.", "Give two different ends, and no std of 0.")
    if max(found.mean) > max(found.low, found.high):
        raise UsageError(f"--pixels {text} has a mean above white, {found.high:g}.", f"Perhaps 0..255:{text}")
    return found


def pixels(value: object, name: str) -> str:
    parse_pixels(text := values.word(value, name))
    return text
