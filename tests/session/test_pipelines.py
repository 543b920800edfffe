"""From a description and its files to the folder that is pushed."""

import numpy as np
import onnx
import pytest
from PIL import Image

from droidbench.errors import UsageError
from droidbench.progress import Reporter
from droidbench.runtimes import samples
from droidbench.runtimes.formats import Loadable
from droidbench.workloads.pipeline.pack import describe, pack
from tests import pipelines
from tests.pipelines import noise, packed


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("DROIDBENCH_CACHE", str(tmp_path / "cache"))


def reading(folder, image):
    path = folder / "p.toml"
    path.write_text(f"# a comment\nimage = {image!r}\nsteps = [{{ op = 'read' }}]\n", encoding="utf-8")
    return path


def pixels(description):
    shape = describe(str(description), Reporter()).outputs[0].shape
    return np.fromfile(packed(description) / "data0.bin", np.uint8).reshape(shape)


def test_a_phones_photo_is_turned_the_right_way_up(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(noise(0, 4, 7)).save(tmp_path / "照片 $(1).png", exif=exif)
    np.testing.assert_array_equal(pixels(reading(tmp_path, "照片 $(1).png")), np.rot90(noise(0, 4, 7), -1))


@pytest.mark.parametrize(
    ("mode", "value", "name"),
    [
        ("L", 100, "a.jpg"),
        ("RGBA", (100, 100, 100, 9), "a.png"),
        ("I;16", 100 << 8, "a.png"),
        ("CMYK", (155, 155, 155, 0), "a.tif"),
    ],
)
def test_any_image_becomes_8_bit_rgb(tmp_path, mode, value, name):
    Image.new(mode, (3, 2), value).save(tmp_path / name)
    np.testing.assert_array_equal(pixels(reading(tmp_path, name)), np.full((2, 3, 3), 100))


@pytest.mark.parametrize(
    ("image", "says"),
    [
        ("absent.png", "Paths are relative to the TOML file"),
        (".", "Cannot read"),
        ("p.toml", "not an image"),
        ("cut.png", "cannot be decoded"),
        ("generated:big", "gives no size"),
        ("generated:0x5", "from 1 to 16,384"),
        ("generated:16384x16384", "120 megapixels"),
        (["generated:9000x9000"] * 64, "120 megapixels together"),
        (["generated:1x1"] * 65, "up to 64"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_image_is_refused_at_its_line(tmp_path, image, says):
    Image.fromarray(noise(0, 40, 40)).save(tmp_path / "cut.png")
    (tmp_path / "cut.png").write_bytes((tmp_path / "cut.png").read_bytes()[:2000])
    with pytest.raises(UsageError, match=f"line 2: .*{says}"):
        describe(str(reading(tmp_path, image)), Reporter())
    assert not list(tmp_path.glob("cache/generated/*"))


@pytest.mark.parametrize(
    ("paths", "says"),
    [
        (["absent.onnx"], "line 4: .*absent.onnx"),
        (["generated:centrenet.onnx"], "line 4: .*Did you mean centernet.onnx"),
        (["generated:tiny.onnx", "generated:tiny.tflite"], "line 5: .*One runtime serves a whole pipeline"),
    ],
)
def test_a_bad_model_is_refused_at_its_line(tmp_path, paths, says):
    steps = "\n".join(['{ op = "read" },', *(f'{{ op = "model", path = "{path}" }},' for path in paths)])
    with pytest.raises(UsageError, match=says):
        describe(str(pipelines.write(tmp_path, steps)), Reporter())


def test_what_is_no_description_is_refused():
    with pytest.raises(UsageError, match="centernet, classifier, ocr"):
        describe("clasifier", Reporter())
    with pytest.raises(UsageError, match="droidbench run"):
        describe(str(samples.model("tiny.onnx")), Reporter())


def test_the_pack_is_reused_until_a_file_changes(tmp_path):
    def pack_of(seed, output):
        pipelines.echo_model(tmp_path / "m.onnx", x=((2, 2, 3), "uint8"))
        (tmp_path / "converted").write_bytes(output)
        path = pipelines.write(tmp_path, '{ op = "read" }, { op = "model", path = "m.onnx" }', [noise(seed, 2, 2)])
        info = describe(str(path), Reporter())
        assert info.files == tuple(str(tmp_path / name) for name in ("test.toml", "image0.png", "m.onnx"))
        return pack(info, lambda model, _: Loadable(files={"m": tmp_path / "converted"}, model="m"))

    assert pack_of(0, b"a") == pack_of(0, b"a")
    assert len({pack_of(0, b"a"), pack_of(1, b"a"), pack_of(0, b"b")}) == 3
    assert (pack_of(0, b"b") / "model0.onnx").read_bytes() == b"b"


def test_external_weights_go_with_their_model(tmp_path):
    network = onnx.load(samples.model("tiny.onnx"))
    _, _, height, width = (side.dim_value for side in network.graph.input[0].type.tensor_type.shape.dim)
    onnx.save(network, tmp_path / "m.onnx", save_as_external_data=True, location="weights.bin", size_threshold=0)
    steps = f"""{{ op = "read" }}, {{ op = "resize", width = {width}, height = {height} }}, {{ op = "normalize" }},
        {{ op = "to-chw" }}, {{ op = "batch" }}, {{ op = "model", path = "m.onnx" }}"""
    (model,) = packed(pipelines.write(tmp_path, steps)).rglob("*.onnx")
    assert onnx.load(model).graph.initializer[0].raw_data


def test_the_manuals_description_is_sound(tmp_path, request):
    manual = (request.config.rootpath / "docs/pipelines.md").read_text(encoding="utf-8")
    (tmp_path / "p.toml").write_text(manual.split("```toml")[1].split("```")[0], encoding="utf-8")
    Image.fromarray(noise(0, 30, 40)).save(tmp_path / "cat.jpg")
    pipelines.echo_model(tmp_path / "mobilenet_v1.onnx", x=((1, 3, 224, 224), "float32"))
    info = describe(str(tmp_path / "p.toml"), Reporter())
    assert (info.name, [output.shape for output in info.outputs]) == ("cats", [(1, 5), (1, 5)])
