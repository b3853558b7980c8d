"""The exported study, taken as a participant would, with jsPsych from npm."""

import csv
import json
import re
import shutil

import pandas as pd
import pytest
from playwright.sync_api import expect

from mlc_core.cli import main
from mlc_core.study.discs import DISCS
from mlc_core.study.folder import read_study

pytestmark = pytest.mark.slow

CONSENT = "A test of <b>software</b>.\nNobody takes part."
COMMENT = '=1+1, "je pense"; déjà\nvu'


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    if not shutil.which("npm"):
        pytest.skip("no npm was found, to fetch jsPsych")
    out = tmp_path_factory.mktemp("hosted") / "study"
    addresses = "--data-url", "save", "--completion-url", "http://127.0.0.1/done?code={id}"
    assert main(["export-study", "--out", str(out), "--participants", "4", *addresses]) == 0
    (out / "consent.txt").write_text(CONSENT)
    return out


@pytest.fixture(scope="module")
def site(folder, serve):
    return serve(folder)


@pytest.fixture
def tab(browser):
    """A new one for each test, since the page keeps its answers in the browser."""
    with browser.new_context() as context:
        yield context.new_page()


def go_on(page, heading):
    expect(page.get_by_role("heading")).to_contain_text(heading)
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")


def answer(page, colours):
    page.keyboard.type("".join(DISCS[colour][0].lower() for colour in colours) + "\n")


def begin(page):
    go_on(page, "Consent")
    go_on(page, "What you will do")
    expect(page.get_by_role("heading")).to_have_text("Practice")
    answer(page, ["GREEN", "RED", "RED"])


def test_from_consent_to_the_scores_by_keyboard(page, site, folder, cli, tmp_path):
    sent, design = [], read_study(folder)[0]
    settings = json.loads((folder / "study.json").read_text())
    page.route(
        "**/save", lambda route: (sent.append(route.request.post_data_json), route.fulfill())
    )
    page.goto(site + "?participant=3&id=007")
    expect(page.locator(".consent")).to_have_text(CONSENT)
    begin(page)
    stage = None
    for case in design.questions(3):
        part, kind, [query] = case.columns["part"], case.columns["kind"], case.shown().queries
        if stage != (stage := (part, kind == "quiz")):
            go_on(page, f"Part {part} of 3")
        if case.columns["screen"] == "q2.8":
            page.reload()
        expect(page.locator(".asking b")).to_have_text(" ".join(query.input))
        in_view = """() => document.querySelector(".examples").getBoundingClientRect().bottom
            <= document.querySelector(".asking").getBoundingClientRect().top && !scrollY"""
        assert page.evaluate(in_view) and page.locator(".examples > div").count() == 14
        is_wrong = part == 1 and kind == "hard twin"
        answer(page, query.output[: -1 if is_wrong else None])
        if kind == "quiz":
            go_on(page, "Right")
    page.get_by_label("How did you").fill(COMMENT)
    go_on(page, "One last question")
    expect(page.get_by_text("Your answers were sent")).to_be_visible()
    expect(page.get_by_role("link")).to_have_attribute("href", "http://127.0.0.1/done?code=007")
    page.route("**/study.json", lambda route: route.fulfill(json=settings | {"data_url": None}))
    page.reload()
    expect(page.get_by_text("have not been sent")).to_be_visible()
    expect(page.get_by_role("link")).to_have_count(0)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    expect(page.get_by_role("link")).to_have_count(1)
    download.value.save_as(file := tmp_path / download.value.suggested_filename)

    assert sent[-1] == {"filename": file.stem, "filedata": file.read_bytes().decode()}
    assert '"q1.22"' in sent[0]["filedata"] and '"q2.1"' not in sent[0]["filedata"]
    rows = list(csv.DictReader(file.read_text("utf-8").splitlines()))
    assert {row["recruiter"] for row in rows} == {"?id=007"} and list(rows[0])[-1] == "study"
    assert len({row["screen"] for row in rows}) == len(rows)
    assert json.loads(rows[-1]["response"]) == {"typed": COMMENT}
    status, out, _ = cli("score-study", folder, file, "--out", tmp_path / "scores")
    found = re.findall(r"(?m)^.*?([\d.]+) \(", out)
    assert status == 0 and list(map(float, found)) == [100, 100, 100, 0, 100, 70, 100]
    people = pd.read_csv(tmp_path / "scores/trials.csv").query("learner == 'people'")
    assert (len(people), people["correct"].sum()) == (47, 44)


def test_a_missed_example_comes_again_and_unsent_answers_are_offered(page, site, folder, faults):
    page.route("**/save", lambda route: route.fulfill(status=500))
    page.goto(site + "?participant=1")
    begin(page)
    go_on(page, "Part 1")
    quiz = [case.shown().queries[0] for case in read_study(folder)[0].questions(1)][:10]
    expect(page.locator(".examples > div", has_text="?")).to_have_text(
        " ".join(quiz[0].input) + "?"
    )
    for name in "pink", "blue", "Remove a disc", "Answer":
        page.get_by_role("button", name=name).first.click()
    expect(page.get_by_text("You answered")).to_have_text("You answered K")
    go_on(page, "Not quite")
    for example in quiz[1:]:
        expect(page.locator(".asking b")).to_have_text(" ".join(example.input))
        answer(page, example.output)
        go_on(page, "Right")
    expect(page.get_by_role("heading")).to_contain_text("one that you missed")

    page.get_by_role("button", name="Stop").click()
    expect(page.get_by_text("have not been sent")).to_be_visible()
    expect(page.get_by_role("button", name="Download")).to_be_visible()
    expect(page.get_by_role("link")).to_have_count(0)
    page.route("**/save", lambda route: route.fulfill())
    page.get_by_role("button", name="Try sending again").click()
    expect(page.get_by_text("were sent")).to_be_visible()
    page.get_by_role("button", name="Go on").click()
    expect(page.locator(".asking b")).to_have_text(" ".join(quiz[0].input))
    faults[:] = [fault for fault in faults if "500" not in fault and "/save" not in fault]


@pytest.mark.parametrize(
    ("consent", "link", "message"),
    [
        ({"status": 404}, "?participant=1", "consent.txt"),
        ({"body": " \n"}, "?participant=1", "consent.txt"),
        ({"body": "<h1>Home</h1>", "content_type": "text/html"}, "?participant=1", "consent.txt"),
        ({"body": "Yes"}, "?participant=5", "the whole link"),
    ],
)
def test_it_needs_its_consent_text_and_a_link(page, site, faults, consent, link, message):
    page.route("**/consent.txt", lambda route: route.fulfill(**consent))
    page.goto(site + link)
    expect(page.locator("main")).to_contain_text(message)
    expect(page.get_by_role("button")).to_have_count(0)
    faults[:] = [f for f in faults if not ("404" in f or f.endswith(("consent.txt", "5.json")))]
