import pytest

from tests.report.browser import PROGRAM, Browser
from tests.support import need


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    need(PROGRAM, "Chromium")
    opened = Browser(tmp_path_factory.mktemp("chromium"))
    yield opened
    opened.close()
