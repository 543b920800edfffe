"""Models that other tools wrote: those in MediaPipe's wheel (Apache-2.0), the Paddle Lite converter's, and MiniLM."""

import zipfile
from pathlib import Path

from droidbench.errors import Unavailable
from droidbench.progress import Reporter
from droidbench.provision import cache, downloads
from droidbench.provision.manifest import Entry
from droidbench.runtimes import samples
from droidbench.runtimes.models import read_model
from droidbench.runtimes.paddle import paddlelite
from droidbench.runtimes.paddle.conversion import convert
from tests.support import need

WHEEL = "mediapipe-0.10.14-cp311-cp311-manylinux_2_17_x86_64.manylinux2014_x86_64.whl"
MEDIAPIPE = Entry(
    name="mediapipe",
    wheel="mediapipe",
    version="0.10.14",
    python="3.11",
    platform="manylinux2014_x86_64",
    files={WHEEL: "a807328339e7356fda0bb14df12fedbf1d33bdf81649c5f8666b0026b1cc30b4"},
)
FACE = "face_detection_short_range.tflite"


def tflite_folder():
    """All 14 of the wheel's models."""

    def make(folder):
        with zipfile.ZipFile(downloads.fetch_entry(MEDIAPIPE, Reporter())) as wheel:
            for member in wheel.namelist():
                if member.endswith(".tflite"):
                    name = member.rpartition("/")[2]
                    (folder / ("face.tflite" if name == FACE else name)).write_bytes(wheel.read(member))

    try:
        return cache.cached("generated", "mediapipe", WHEEL, make)
    except Unavailable as error:
        need(False, f"the mediapipe wheel ({error.message})")


def face_tflite():
    """A face detector of 230 kB: 1x128x128x3 in, and 1x896x16 and 1x896x1 out."""
    return tflite_folder() / "face.tflite"


def paddle_python():
    """The Python of the helper environment, which has the paddlelite wheel."""
    try:
        return paddlelite.python(Reporter())
    except Unavailable as error:
        need(False, f"the paddlelite wheel ({error.message})")


def tiny_nb(backend="cpu", cpu="arm"):
    paddle_python()
    info = read_model(samples.model("tiny.paddle"))
    return convert(info, backend=backend, cpu=cpu, fp16=False, reporter=Reporter())


def minilm(file):
    """A file of Xenova/all-MiniLM-L6-v2 (Apache-2.0), from Hugging Face."""
    import huggingface_hub

    try:
        return Path(huggingface_hub.hf_hub_download("Xenova/all-MiniLM-L6-v2", file))
    except Exception as error:  # its errors are those of whichever HTTP library it uses
        need(False, f"Xenova/all-MiniLM-L6-v2 from Hugging Face ({error})")
