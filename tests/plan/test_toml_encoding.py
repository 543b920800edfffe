import pytest

from droidbench.errors import UsageError
from droidbench.plan.toml_file import read_toml


def test_a_file_that_is_not_text_is_refused_by_name(tmp_path):
    (tmp_path / "plan.toml").write_bytes(bytes(range(256)))
    with pytest.raises(UsageError, match=r"plan\.toml\. It is not text.*Save it as UTF-8"):
        read_toml(tmp_path / "plan.toml")
