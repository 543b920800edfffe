"""The shipped examples, run by ONNX Runtime in the runner, against NumPy and the runtime's Python API."""

import numpy as np
import onnxruntime
import pytest
from PIL import Image

from droidbench.progress import Reporter
from droidbench.runtimes.executables import runner_for
from droidbench.workloads.pipeline.pack import describe
from tests import pipelines


@pytest.fixture(scope="session")
def tool():
    return runner_for("onnxruntime", "host", Reporter())


@pytest.fixture
def example(tool, tmp_path):
    """An example's outputs, its images, and its models."""

    def example(name):
        _, lines = pipelines.launch(tool.path, pipelines.packed(name), tmp_path, "--library", tool.libs[0])
        files = describe(name, Reporter()).files
        images = [np.asarray(Image.open(file)) for file in files if file.endswith(".png")]
        return pipelines.outputs(lines, tmp_path), images, [file for file in files if file.endswith(".onnx")]

    return example


def resized(image, height, width):
    return np.floor(pipelines.resize(image, height, width) + 0.5)


def infer(model, images, mean=(0.485, 0.456, 0.406), std=(0.229, 0.224, 0.225)):
    session = onnxruntime.InferenceSession(model)
    batch = ((np.stack(images) / 255 - mean) / std).transpose(0, 3, 1, 2).astype(np.float32)
    return session.run(None, {session.get_inputs()[0].name: batch})


def test_classifier(example):
    found, (image,), (model,) = example("classifier")
    ((scores,),) = infer(model, [resized(image, 256, 455)[16:240, 115:339]])
    best = np.argsort(-scores)[:5]
    assert found["top-k.classes"].tolist() == [best.tolist()]
    np.testing.assert_allclose(found["top-k.scores"][0], scores[best], rtol=0.005)


def test_ocr(example):
    found, (page,), (detector, orienter, recogniser) = example("ocr")
    np.testing.assert_allclose(found["detector.text_map"], infer(detector, [resized(page, 480, 640)])[0], atol=0.02)
    last_line = page[560:624, 40:680]
    (turned,) = infer(orienter, [resized(last_line, 48, 192)], 0.5, 0.5)
    assert found["top-k.scores"].item() == pytest.approx(turned.max(), abs=0.002)
    ((labels, _),) = pipelines.ctc(infer(recogniser, [resized(last_line, 48, 320)], 0.5, 0.5)[0], blank=0)
    assert len(labels) > 5
    assert found["ctc-decode.labels"][0].tolist() == labels + [-1] * (40 - len(labels))


def test_centernet(example):
    found, images, (model,) = example("centernet")
    batch = [resized(image[..., ::-1], 512, 512) for image in images]
    expected = pipelines.centernet(*infer(model, batch, (0.408, 0.447, 0.470), (0.289, 0.274, 0.278)))
    assert found["centernet-decode.num_detections"].tolist() == pytest.approx(list(map(len, expected)), abs=2)
    for ours, theirs in zip(found["centernet-decode.detections"], expected, strict=True):
        # A pixel that is rounded the other way may swap two detections of nearly one score.
        assert np.abs(ours[:, None] - theirs[:10]).max(axis=2).min(axis=0).max() < 0.2
