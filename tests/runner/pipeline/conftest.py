import pytest

from tests import pipelines


@pytest.fixture(scope="session")
def runner():
    return pipelines.sanitised_runner()


@pytest.fixture(autouse=True)
def own_cache(runner, tmp_path, monkeypatch):
    """These tests edit the folders that they pack."""
    monkeypatch.setenv("DROIDBENCH_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def run(runner, tmp_path):
    """Run inline steps on images, and return the outputs by name."""

    def run(steps, images=()):
        folder = pipelines.packed(pipelines.write(tmp_path, steps, images))
        return pipelines.outputs(pipelines.launch(runner, folder, tmp_path)[1], tmp_path)

    return run


@pytest.fixture
def after_model(runner, tmp_path):
    """Run steps on the given arrays, as if a model had put them out. Return the runner's lines."""

    def after_model(steps, *arrays, env=None):
        names = [f"head{index}" for index in range(len(arrays))]
        forms = {name: (array.shape, array.dtype.name) for name, array in zip(names, arrays, strict=True)}
        pipelines.echo_model(tmp_path / "echo.onnx", image=((6, 8, 3), "uint8"), **forms)
        constants = ", ".join(f"{name} = {index}" for index, name in enumerate(names))
        description = f"""
            {{ op = "read" }},
            {{ op = "model", path = "echo.onnx", constants = {{ {constants} }} }},
            {{ name = "after", input = {[f"{name}_out" for name in names]}, steps = [{steps}] }},"""
        folder = pipelines.packed(pipelines.write(tmp_path, description))
        for index, array in enumerate(arrays, 1):
            array.tofile(folder / f"data{index}.bin")
        return pipelines.launch(runner, folder, tmp_path, env=env)[1]

    return after_model
