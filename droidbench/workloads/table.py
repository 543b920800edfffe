"""The workload of each kind of run."""

from droidbench.workloads.base import Workload
from droidbench.workloads.generation.workload import Generation
from droidbench.workloads.inference import Inference
from droidbench.workloads.pipeline.workload import Pipeline

WORKLOADS: dict[str, Workload] = {
    "run": Inference(),
    "profile": Inference(),
    "pipeline": Pipeline(),
    "llm": Generation(),
}
