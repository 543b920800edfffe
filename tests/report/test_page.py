"""The page in a real browser, and the plots that it holds."""

import xml.etree.ElementTree as ElementTree

import pytest
from PIL import Image

from droidbench.report.files.folder import write_derived
from tests.records import HOSTILE, case, everything, launch, record, sweep, two_hundred

LATENCIES = "[...document.querySelectorAll('.results tbody tr:not([hidden]) td:nth-child(2)')].map(c => c.textContent)"


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    write_derived(everything(HOSTILE), folder / "full")
    write_derived(sweep([10]), folder / "one", plots=False)
    write_derived(two_hundred(), folder / "many", plots=False)
    return {each.name: each / "report.html" for each in folder.iterdir()}


@pytest.mark.parametrize("name", ["full", "one", "many"])
@pytest.mark.parametrize("width", [360, 1280])
def test_it_loads_with_no_request_no_error_and_no_sideways_scroll(browser, pages, name, width):
    browser.open(pages[name], width=width)
    urls = [event["request"]["url"] for event in browser.seen("Network.requestWillBeSent")]
    assert [url for url in urls if not url.startswith("data:")] == [pages[name].as_uri()]
    assert browser.seen("Log.entryAdded") + browser.seen("Runtime.exceptionThrown") == []
    assert browser.evaluate("document.documentElement.scrollWidth") <= width


def test_a_phones_first_screen_has_the_verdict_the_device_and_the_doubts(browser, pages):
    browser.open(pages["full"], width=390, height=844)
    assert browser.evaluate("document.querySelector('#doubts').getBoundingClientRect().bottom") < 844
    text = browser.evaluate("document.querySelector('header').innerText")
    for words in ("The best is cpu, 4 threads", "Acme One", "wrong_output", "threads_clamped", "failed"):
        assert words in text


def test_a_wide_table_fits_a_laptop_or_says_that_it_scrolls(browser, tmp_path):
    cases = [case(f"b{batch}", batch=batch, threads=batch) for batch in (1, 2)]
    figures = {"init_ms": 127.5, "first_ms": 42.5, "peak_rss_mb": 120.0}
    launches = [launch(each.id, [30 + 9 * block] * 20, block, **figures) for each in cases for block in range(3)]
    write_derived(record(cases, launches), tmp_path, plots=False)
    state = """[(box => box.scrollWidth > box.clientWidth)(document.querySelector('.results .scroll')),
        document.querySelector('.results').innerText.includes('Scroll sideways')]"""
    for width, scrolls in ((1100, False), (700, True)):
        browser.open(tmp_path / "report.html", width=width)
        assert browser.evaluate(state) == [scrolls, scrolls]


def test_a_users_text_stays_text(browser, pages):
    browser.open(pages["full"])
    assert browser.evaluate("document.querySelector('h1').textContent") == HOSTILE.replace("\x1b", "\ufffd") + " on One"
    assert browser.evaluate("[document.images.length, document.scripts.length]") == [0, 1]


def test_a_click_sorts_by_number_and_an_invalid_time_never_leads(browser, pages):
    browser.open(pages["full"])
    for descending in (False, True):
        browser.evaluate("document.querySelectorAll('.results th button')[1].click()")
        texts = browser.evaluate(LATENCIES)
        times = [float(text) for text in texts[:5]]
        assert times == sorted(times, reverse=descending)


def test_two_hundred_configurations_are_all_there_and_can_be_filtered(browser, pages):
    browser.open(pages["many"])
    assert browser.evaluate("document.querySelectorAll('.sketch').length") == len(browser.evaluate(LATENCIES)) == 200
    browser.evaluate("document.querySelector('#filter').focus()")
    browser.call("Input.insertText", text="Lite opencl fp16")
    assert len(browser.evaluate(LATENCIES)) == 10


@pytest.mark.parametrize("dark", [False, True])
def test_text_and_plots_follow_the_theme(browser, pages, dark):
    def light(selector, part):
        colour = browser.evaluate(f"getComputedStyle(document.querySelector('{selector}')).{part}")
        return int(colour.removeprefix("rgb(").split(",")[1]) > 128

    browser.open(pages["full"], dark=dark)
    assert light("body", "backgroundColor") == light("figure path", "fill") != dark
    assert light("h1", "color") == light("figure svg > g > g:last-of-type text", "fill") == dark


def test_no_plot_has_text_cut_off(browser, pages):
    browser.open(pages["full"])
    browser.evaluate("document.querySelector('#unfold').click()")
    cut = """[...document.querySelectorAll('figure text')].filter(text => {
        const [box, frame] = [text, text.closest('figure')].map(each => each.getBoundingClientRect());
        return box.left < frame.left || box.right > frame.right || box.top < frame.top || box.bottom > frame.bottom;
    }).map(text => text.textContent)"""
    assert browser.evaluate(cut) == []


def test_every_section_is_there_and_every_link_leads_to_one(browser, pages):
    browser.open(pages["full"])
    sections = ["results", "time", "compare", "heat", "failures", "rounds", "proof", "reproduce"]
    assert browser.evaluate("[...document.querySelectorAll('section')].map(each => each.id)") == sections
    assert browser.evaluate("[...document.links].every(link => document.querySelector(link.hash))")
    browser.evaluate("document.querySelector('#unfold').click()")
    text = browser.evaluate("document.body.innerText")
    for words in ("Try another build.", "droidbench run 'my net.tflite'", "ab" * 32, "fused into"):
        assert words in text


def test_plots_are_saved_as_png_and_svg(pages):
    folder = pages["full"].parent / "plots"
    names = {path.stem for path in folder.iterdir()}
    assert {"latency", "rounds", "distributions", "threads", "backends", "heat", "layers", "flame"} <= names
    for name in names:
        with Image.open(folder / f"{name}.png") as picture:
            assert len(picture.getcolors(1 << 24)) > 50
        assert ElementTree.parse(folder / f"{name}.svg").getroot().tag.endswith("svg")
    assert not (pages["one"].parent / "plots").exists()
