"""Which delegate a log of LiteRT asks for, and which one ran the graph."""

import posixpath
import re
from dataclasses import dataclass, field

from droidbench.programs.log import COUNT
from droidbench.programs.logs import litert_profile
from droidbench.record.launch import Effective

_ON_THE_CPU = ("cpu", "xnnpack")
_ASKED = re.compile(
    r"Use (gpu|nnapi|hexagon|npu) ?: \[(?:1|true)\]|Created TensorFlow Lite delegate for (GPU|NNAPI)"
    r"|(GPU|NNAPI|Hexagon|EXTERNAL) delegate created",
    re.IGNORECASE,
)
_FLAG = re.compile(r"--use_(gpu|nnapi|hexagon|npu)(?:=(?:1|true))?(?![^\s'\"])")
_EXTERNAL = re.compile(r"External delegate path ?: \[(.+)\]")
_LIBRARY = re.compile(r"lib([a-z]{1,30}?)_?(?:tflite)?_?delegate")
_REPLACING = re.compile(rf"Replacing ({COUNT})(?: out of ({COUNT}))? node\(s\) with delegate \((?:TfLite)?(\w+)\)")
_APPLIED = re.compile(r"(?:Explicitly a|A)pplied (\w+) delegate|Created TensorFlow Lite (XNNPACK) delegate")
_TOOK_NOTHING = re.compile(r"Though (\w+) delegate is explicitly applied|(GPU) acceleration is unsupported")
_API = re.compile(r"Initializ(?:ed|ing) (OpenCL|OpenGL|WebGPU)-based API")
_GPU_APIS = {"cl": "opencl", "opencl": "opencl", "gl": "opengl", "opengl": "opengl", "webgpu": "webgpu"}


@dataclass
class _Delegates:
    asked: list[str] = field(default_factory=list)
    ran: list[str] = field(default_factory=list)
    names: dict[str, str] = field(default_factory=dict)  # what `gpu` and `external` turn out to be
    cpu_op_share: float | None = None

    def add(self, line: str) -> None:
        if found := _ASKED.match(line):
            self.asked.append(_word(found))
        elif found := _EXTERNAL.match(line):
            library = _LIBRARY.match(posixpath.basename(found[1]).lower())
            self.names["external"] = library[1] if library else "external"
            self.asked.append("external")
        elif found := _REPLACING.match(line):
            self._replaced(re.sub(r"delegate\w*|^(litert|ml_?drift)_", "", found[3].lower()), found[1], found[2])
        elif found := _APPLIED.match(line):
            self.ran.append(_word(found))
        elif found := _TOOK_NOTHING.search(line):  # whatever it had said that it would replace
            self._withdraw(_word(found), self.names.get(_word(found)))
        elif line.startswith("Restored original execution plan"):  # a failure undoes every delegate so far
            self._withdraw(*self.ran)
        elif found := _API.search(line):
            self.names["gpu"] = found[1].lower()
            self.ran.append("gpu")
        elif "--use_" in line and line.count("--graph") < 2:  # a command line, for one process
            self.asked += _FLAG.findall(line)

    def _replaced(self, name: str, taken: str, total: str | None) -> None:
        if name in _GPU_APIS:
            self.names["gpu"], name = _GPU_APIS[name], "gpu"
        if not int(taken):
            self.asked.append(name)
            self.ran.append("cpu")
            return
        self.ran.append(name)
        if name == "gpu" and int(total or 0) and self.cpu_op_share is None:
            self.cpu_op_share = max(0.0, 1 - int(taken) / int(total or 0))

    def _withdraw(self, *names: str | None) -> None:
        self.asked += [name for name in names if name and name not in _ON_THE_CPU]
        self.ran = [*(name for name in self.ran if name not in names), "cpu"]
        self.cpu_op_share = None if "gpu" in names else self.cpu_op_share


def _word(found: re.Match[str]) -> str:
    return found[found.lastindex or 0].lower()


def fell_back_from(lines: list[str]) -> str | None:
    """The delegate that these lines say gave the whole graph up. In an app's log, mere silence shows nothing."""
    if not any("Restored original" in line or _TOOK_NOTHING.search(line) for line in lines):
        return None
    asked, effective = read(lines)
    return asked if effective.backend == "cpu" != asked else None


def read(lines: list[str]) -> tuple[str | None, Effective]:
    """The backend to label one process's result with, and what took effect. They differ after a fallback."""
    delegates = _Delegates()
    for line in lines:
        delegates.add(line)
    asked, ran = (
        litert_profile.main_delegate([delegates.names.get(name, name) for name in names])
        for names in (delegates.asked, delegates.ran)
    )
    if asked and ran in _ON_THE_CPU:
        return asked, Effective(backend="cpu")
    return ran or asked, Effective(backend=ran, cpu_op_share=delegates.cpu_op_share)
