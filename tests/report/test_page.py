"""The page, as text and in real browsers."""

import base64
import io
import json
import re
import shutil
import subprocess

import pytest
from pypdf import PdfReader
from support import GROUPS, write_notes

import instbench
from instbench.evaluation.disagreements import most_missed
from instbench.evaluation.leaderboard import boards

HOSTILE = "<img src=x onerror=alert(1)>"
LONG_NAME = "a_long_name" * 8
FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")


@pytest.fixture
def page(bench):
    """Three classes with odd names, and one clip under the wrong one."""
    root = write_notes(bench.root / "x", {HOSTILE: 9, "<!--<script>": 9, "7": 9})
    (root / "7/g0-2_0.wav").rename(root / HOSTILE / "g0-0_stray.wav")
    bench("build-manifest x --folds 3 --pattern", GROUPS)
    bench.write(f"recipes/{LONG_NAME}.toml", 'features = "mfcc"\nmodel = "logistic"')
    bench(f"run recipe majority mfcc-svmrbf {LONG_NAME} -d x -j 1")
    bench("leaderboard -d x --with-audio -o page.html")
    return bench.root / "page.html"


def test_the_first_screen_says_what_leads_on_what_and_why_to_doubt_it(bench):
    verdict = bench("leaderboard --format html").out.partition('class="verdict"')[2][:1500]
    leader = bench.json("leaderboard")[0]
    assert (
        f"“{leader['recipe']}” leads, with an error of {leader['error']:.1%} on the grouped"
        in verdict
    )
    assert "error to expect on a new source" in verdict
    assert "designed or tuned with this dataset" in verdict
    assert "does not hold out whole sources" in bench("leaderboard --format html --split cv").out


def test_the_words_fit_any_dataset_and_sound_is_there_only_if_asked_for(bench, page):
    plain = bench("leaderboard -d x --format html").out
    assert "instrument" not in re.sub(r'"data:.*?"', "", plain).lower()
    assert ("data:image/png" in plain, "<audio" in plain) == (True, False)
    assert '<audio controls preload="none" src="data:audio/mpeg' in page.read_text()


def test_a_clip_that_good_recipes_all_rename_is_listed_and_baselines_have_no_say(bench, page):
    (board,) = boards(instbench.open_dataset("x"))
    [first], ties = most_missed(board, "cv", 1)
    assert (first.clip.path[-9:], first.times, first.out_of, first.usual_answer, ties) == (
        *("stray.wav", 2, 2, "7", 0),
    )
    findings = [each.message for each in instbench.audit("x") if each.kind == "mislabelled"]
    assert len(findings) == 1
    assert "stray.wav" in findings[0]


def printed(pdf):
    return " ".join(" ".join(p.extract_text() for p in PdfReader(io.BytesIO(pdf)).pages).split())


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_the_page_in_chromium(bench, page):
    from playwright.sync_api import sync_playwright

    url, phone = page.as_uri(), {"width": 375, "height": 740}
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for scripts in (False, True):
            tab = browser.new_page(viewport=phone, java_script_enabled=scripts, color_scheme="dark")
            events = []
            for kind in ("request", "dialog", "pageerror"):
                tab.on(kind, lambda event, events=events: events.append(getattr(event, "url", "")))
            tab.goto(url + "#mfcc-svmrbf/cv")
            assert [event for event in events if not event.startswith("data:")] == [url]
            section = tab.locator("details", has=tab.locator("h4:target"))
            assert HOSTILE in section.locator(".heat").first.inner_text()
            assert "run recipe mfcc-svmrbf -d x@1.0.0" in section.locator("pre").inner_text()
            assert tab.evaluate("document.documentElement.scrollWidth") <= phone["width"]
            boxes = [cell.bounding_box() for cell in tab.locator(".ranking tbody tr > *").all()]
            assert all(box["x"] + box["width"] <= phone["width"] for box in boxes if box)
            assert (
                tab.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(21, 24, 28)"
            )
            assert printed(tab.pdf()).count("true ↓ named") == 6

        tab.get_by_label("First").select_option(label="3. majority")
        tab.get_by_label("Test").select_option("cv")
        second = bench.json("leaderboard -d x")[1]["recipe"]
        expected = instbench.compare(second, "majority", "x", "cv")
        assert tab.locator("output").first.inner_text() == repr(expected)
        tab.set_viewport_size({"width": 1200, "height": 800})
        tab.get_by_role("button", name="macro F1").first.click()
        assert tab.locator(".ranking tbody th a").first.inner_text() == "majority"


@pytest.mark.skipif(not FIREFOX, reason="needs firefox")
def test_links_and_printing_in_firefox(page, tmp_path):
    from websockets.sync.client import connect

    options = ["--headless", "--profile", tmp_path, "--remote-debugging-port", "0"]
    with subprocess.Popen([FIREFOX, *options], stderr=subprocess.PIPE, text=True) as firefox:
        try:
            address = next(line for line in firefox.stderr if "ws://" in line).split()[-1]
            with connect(f"{address}/session", max_size=None, proxy=None) as socket:

                def ask(method, **params):
                    socket.send(json.dumps({"id": 1, "method": method, "params": params}))
                    return json.loads(socket.recv(120))["result"]

                ask("session.new", capabilities={})
                tab = {"context": ask("browsingContext.create", type="tab")["context"]}
                ask(
                    "browsingContext.navigate",
                    **tab,
                    url=page.as_uri() + "#majority/cv",
                    wait="complete",
                )
                top = "document.querySelector(':target').getBoundingClientRect().top"
                opened = "[...document.querySelectorAll('details[open]')].map(d => d.id).join()"
                script = f"`${{Math.abs({top}) < 2}} ${{{opened}}}`"
                state = ask("script.evaluate", expression=script, target=tab, awaitPromise=False)
                assert state["result"]["value"] == "true majority"
                text = printed(base64.b64decode(ask("browsingContext.print", **tab)["data"]))
        finally:
            firefox.terminate()
    assert text.count("named →") == 6
    assert "notes" in text
