import csv
import io
import json
import os
import shutil

import fleets
import pytest
from prometheus_client.parser import text_string_to_metric_families
from selenium import webdriver
from selenium.webdriver import Keys
from selenium.webdriver.common.by import By
from support import run, run_json

from gpuready import InputError, Status, report

NAMES = [
    "</script><script>window.ran=1</script>",
    '<img src="http://127.0.0.1:9/x" onerror="window.ran=1">',
    "<!--<script> $style ${data} {{ 1 }} `x`",
    "__proto__",
    'a"b\\c' + "w" * 300,
]
FLAGS = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"


def hostile():
    hosts = {}
    for name in NAMES:
        status = fleets.node(name, 1, {**fleets.NEW, "driver": name}, groups=[name])
        finding = {"rule": name, "severity": "warn", "message": name, "remedy": name, "source": "javascript:ran=1"}
        hosts[name] = Status(status, findings=[finding], system=name)
    return report.Snapshot(hosts)


class Page:
    def __init__(self, browser, folder):
        self.browser, self.path = browser, folder / "report.html"

    def open(self, *arguments, theme="light", width=1280):
        self.path.write_text(report.html(*arguments))
        media = {"features": [{"name": "prefers-color-scheme", "value": theme}]}
        screen = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        self.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", media)
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        self.browser.get(self.path.as_uri())

    def js(self, expression, *arguments):
        return self.browser.execute_script(f"return {expression}", *arguments)

    def texts(self, selector):
        return self.js("[...document.querySelectorAll(arguments[0])].map(each => each.textContent)", selector)

    def one(self, selector):
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    def press(self, *keys):
        webdriver.ActionChains(self.browser).send_keys(*keys).perform()


@pytest.fixture(scope="module")
def browser():
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("needs chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    for flag in (*FLAGS.split(), "disable-sync", *["no-sandbox"] * (os.geteuid() == 0)):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as opened:
        yield opened


@pytest.fixture
def page(browser, tmp_path):
    """No test may cause an error, a breach of the page's policy, or a request."""
    browser.get_log("performance")
    opened = Page(browser, tmp_path)
    yield opened
    events = [json.loads(each["message"])["message"] for each in browser.get_log("performance")]
    asked = {each["params"]["request"]["url"] for each in events if each["method"] == "Network.requestWillBeSent"}
    assert {url for url in asked if not url.startswith(("data:", "chrome:"))} == {opened.path.as_uri()}
    assert browser.get_log("browser") == []


@pytest.mark.parametrize("width", [1280, 400])
def test_hostile_names_stay_text_and_do_not_widen_the_page(page, width):
    page.open(hostile(), fleets.journal(NAMES, 2), width=width)
    assert sorted(page.texts(".tile b")) == sorted(page.texts("#rows .link")) == sorted(NAMES)
    assert sorted(page.texts(".gantt .link")) == sorted(page.texts("#gpu option")[1:]) == sorted(NAMES)
    assert page.js("document.documentElement.scrollWidth") <= width
    for tile in page.browser.find_elements(By.CSS_SELECTOR, ".tile"):
        tile.send_keys(Keys.ENTER)
        (name,) = page.texts("#details h2")
        assert f"1 \u00d7 {name} (1 answering)" in page.texts("#details dd")
        page.press(Keys.ESCAPE)
    assert (page.js("window.ran"), page.js("document.scripts.length"), page.texts("img, a")) == (None, 2, [])


def test_two_thousand_nodes_are_mapped_filtered_and_paged(page):
    fleet = fleets.fleet(2000)
    page.open(fleet, fleets.journal(list(fleet.hosts), 50))
    broken = fleet.counts["broken"]
    assert page.path.stat().st_size < 1_500_000
    assert (len(page.texts(".cell")), len(page.texts(".cell.broken")), len(page.texts("#rows tr"))) == (
        2000,
        broken,
        50,
    )
    assert page.texts("#headline") == [f"{2000 - fleet.counts['healthy']} of 2,000 GPU nodes need attention"]
    assert "at most 50" in page.texts("#rollout")[0]
    page.one("#more-rows button").send_keys(Keys.ENTER)
    assert len(page.texts("#rows tr")) == 100
    page.one(".chip[value=broken]").click()
    assert (len(page.texts(".tile")), len(page.texts(".gantt .link"))) == (broken, broken)
    assert "Power the machine off and on" in page.texts(".remedy")[0]
    page.one("#clear").click()
    page.one("#findings li:nth-child(2) .link").send_keys(Keys.ENTER)
    assert page.texts("#shown") == [f"{fleet.counts['unreachable']} of 2,000 nodes, with unreachable"]
    page.one("#search").send_keys("no such node")
    assert page.texts(".empty") == ["No node matches the filters.", "Nothing to report."]


def test_keyboard_alone_gets_to_a_node_and_back(page):
    page.open(fleets.fleet(200))
    page.press("/", "train-00")
    assert page.texts("#shown") == ["100 of 200 nodes"]
    # Past the three menus, Clear and the map's arrangement.
    page.press(*[Keys.TAB] * 6, Keys.END, Keys.HOME, Keys.ARROW_RIGHT)
    assert page.texts("#tip b") == ["train-0001"]
    page.press(Keys.ENTER)
    assert page.texts("#details[open] .rule") == ["fallen-off-the-bus"]
    page.press(Keys.ESCAPE)
    assert page.js("document.activeElement.ariaLabel") == "train-0001: Broken"


def test_page_follows_the_theme_and_shows_a_real_status(page):
    def lightness(theme):
        page.open(report.Snapshot.from_json(fleets.SAMPLE.read_text()), theme=theme)
        return int(page.js(r"getComputedStyle(document.body).backgroundColor.match(/\d+/)[0]"))

    assert lightness("dark") < 50 < 200 < lightness("light")
    assert sorted(page.texts(".tile b")) == ["cpu", "l4", "p4"]
    assert not page.one("#rollout").is_displayed()


def test_no_cell_of_the_csv_is_a_formula():
    names = {"=1+1": "'=1+1", "+a": "'+a", "-a": "'-a", "@a": "'@a", "\t=a": "' =a", "a;=b": "a;'=b", 'a-"b,': 'a-"b,'}
    snapshot = report.Snapshot({name: fleets.node("L4", 2, {**fleets.NEW, "cuda": "=x"}) for name in names})
    rows = list(csv.DictReader(io.StringIO(report.csv(snapshot))))
    assert [row["host"] for row in rows] == list(names.values())
    assert {"gpu_count": "2", "gpus": "2 x L4", "cuda": "'=x", "frameworks": "torch 2.8.0"}.items() <= rows[0].items()


def test_prometheus_reads_the_metrics_back():
    snapshot = report.Snapshot({**hostile().hosts, **fleets.fleet(3).hosts})
    metrics = {each.name: each.samples for each in text_string_to_metric_families(report.prometheus(snapshot))}
    healths = {each.labels["node"]: each.labels["health"] for each in metrics["gpuready_node_health"] if each.value}
    assert healths == {name: status.health for name, status in snapshot.hosts.items()}
    assert {each.labels["model"] for each in metrics["gpuready_node_gpus"]} >= set(NAMES)
    assert "serve-0002" not in [each.labels["node"] for each in metrics["gpuready_node_drifted"]]


def test_command_writes_each_format_and_passes_over_a_torn_line(tmp_path):
    journal = tmp_path / "rollout.jsonl"
    journal.write_text("\n".join(map(json.dumps, fleets.journal(["p4", "l4"], 1)))[:-20])
    status, written = run_json("report", fleets.SAMPLE, "--journal", journal, "-o", tmp_path / "fleet.html")
    assert (status, written["format"], written["counts"]) == (0, "html", {"drifted": 2, "no-gpu": 1})
    assert '"result":"unfinished"' in (tmp_path / "fleet.html").read_text()
    assert run("gpuready", "report", fleets.SAMPLE, "--format", "csv").stdout.startswith('"host","health"')
    run("gpuready", "report", fleets.SAMPLE, "-o", tmp_path / "gpu.prom")
    assert 'gpuready_node_drifted{node="p4"} 1.0' in (tmp_path / "gpu.prom").read_text()
    assert run("gpuready", "report", "-o", tmp_path / "nothing.html").returncode == 2
    assert run("gpuready", "report", fleets.SAMPLE, "--journal", fleets.SAMPLE, cwd=tmp_path).returncode == 2


@pytest.mark.parametrize(
    "text", ["", "[]", '{"error": "x"}', '{"format": 2}', '{"format": 1, "time": "2027-01-01", "hosts": {"a": {}}}']
)
def test_other_json_is_bad_input(text):
    with pytest.raises(InputError):
        report.Snapshot.from_json(text)
