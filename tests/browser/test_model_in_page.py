import json
import re
from dataclasses import asdict
from itertools import product
from random import Random
from urllib.parse import parse_qs, urlencode, urlsplit

import pytest
from model_in_page import inferred_rules
from playwright.sync_api import expect
from presets import NAMES, REPEATS, Setting

from mlc_core import evaluate, load_learner
from mlc_core.language.episodes import Example, Task
from mlc_core.language.gold import GOLD, QUERIES
from mlc_core.language.grammar import COLOURS, WORDS
from mlc_core.language.prior import validation_episodes
from mlc_core.learners.induction import posterior
from mlc_core.probes import gold_probe, paper_strings, repetition_probe
from mlc_core.study.discs import DISCS

pytestmark = pytest.mark.slow

BREAK, TEST = "book/break-the-model.html", "book/take-the-test.html"


def row(page, who):
    """The first row of discs that is labelled so."""
    found = page.locator(".answer", has_text=who).first
    expect(found).not_to_contain_text("loading", timeout=30_000)
    labels = found.locator(".disc").evaluate_all("all => all.map(disc => disc.ariaLabel)")
    return tuple(label.upper() for label in labels)


def test_the_pages_answers_are_pythons(page, site, mlc):
    probe = gold_probe([string for string, _ in paper_strings()[:46]], 1) + repetition_probe(
        draws=1
    )
    tasks = [episode.task for episode in [*validation_episodes(5), *(c.shown() for c in probe)]]
    expected = [
        {"colours": list(output.symbols), "truncated": output.failure == "truncated"}
        for outputs in mlc.predict(tasks)
        for output in outputs
    ]
    asked = [
        [[{"input": list(e.input), "output": list(e.output)} for e in task.study], list(query)]
        for task in tasks
        for query in task.queries
    ]
    page.goto(site + BREAK)
    script = "asked => networkReady.then(network => asked.map(pair => network.answer(...pair)))"
    assert len(asked) >= 200 and page.evaluate(script, asked) == expected


def varied_settings(count):
    """Half of the queries are made of the paper's strings, and half of any words."""
    rng, strings = Random(0), [string for string, _ in paper_strings()]
    for number in range(count):
        meant = " after ".join(rng.sample(strings, 4)).split()[: rng.choice([4, 9, 20, 20])]
        query = meant if number % 2 else rng.choices(NAMES, k=rng.choice([1, 2, 3, 5, 8, 20]))
        labels = tuple(rng.sample(WORDS, 7)), tuple(rng.sample(COLOURS, 4))
        yield query, Setting("1", *labels, tuple(rng.sample(range(14), 14)), 1 + number // 2 % 12)


@pytest.mark.parametrize(
    ("zeroed", "longest"),
    [((), 100), (("gaps", "again", "heads"), 100), (("lexicon",), 0)],
    ids=["shipped", "cuts tie", "colours tie"],
)
def test_the_pages_trees_are_pythons(page, site, zeroed, longest):
    """Python infers each setting's rules afresh, where the page has one set for each n."""
    network = load_learner("phrases").model
    for name, weights in network.state_dict().items():
        if name.startswith(zeroed):
            weights.zero_()
    rules = {n: inferred_rules(network, n) for n in REPEATS} if zeroed else None
    tasks, asked = [], []
    for names, setting in varied_settings(72):
        query = tuple(setting.words[NAMES.index(name)] for name in names)
        outside = min(set(WORDS) - set(setting.words))
        queries = query, query[::-1], (*query[1:], outside)
        tasks.append(Task(setting.episode().study, queries))
        asked += [[asdict(setting), words] for words in queries]
    expected = [
        [asdict(tree), parse.answer(query).failure == "truncated"] if tree else None
        for task, parse in zip(tasks, network.parse(tasks), strict=True)
        for query, tree in zip(task.queries, map(parse.trees.get, task.queries), strict=True)
    ]
    script = """text => {
        const [asked, rules] = JSON.parse(text);
        return JSON.stringify(asked.map(([setting, words]) => {
            const tree = new Phrases(new Language(setting), rules?.[setting.n]).parse(words);
            return tree && [tree, Phrases.answerOf(tree).truncated];
        }));
    }"""
    page.goto(site + BREAK)
    found = json.loads(page.evaluate(script, json.dumps([asked, rules])))
    assert found == json.loads(json.dumps(expected))
    assert max(len(tree["discs"]) for tree, _ in filter(None, expected)) == longest


def test_the_tree_is_a_list_that_can_be_read_aloud(page, site):
    page.goto(f"{site}{BREAK}?query=DAX+thrice+after+1+2&n=2")
    assert row(page, "phrases") == ("RED", "GREEN", "YELLOW", "YELLOW")
    expect(page.get_by_role("group", name="The tree")).to_match_aria_snapshot("""
        - listitem:
          - text: kiki writes right, left
          - list:
            - listitem:
              - text: "left: fep writes left 2 times"
              - list:
                - listitem:
                  - text: "left: dax"
                  - img "yellow"
            - listitem:
              - text: "right: side by side"
              - img "red"
              - img "green"
    """)


def test_phrases_says_when_it_is_cut_off_or_has_no_answer(page, site):
    page.goto(f"{site}{BREAK}?n=12&query=1+thrice+thrice")
    assert row(page, "phrases") == ("RED",) * 100
    expect(page.locator(".answer", has_text="phrases").first).to_contain_text("cut off")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.get_by_label("Query").fill("dax tufa")
    page.keyboard.press("Enter")
    expect(page.locator(".answer", has_text="phrases").first).to_contain_text("no answer")
    expect(page.locator("#play-tree")).to_contain_text("no study example has “tufa”")
    page.get_by_label("Query").fill("")
    page.keyboard.press("Enter")
    expect(page.locator("#play-tree")).to_be_hidden()


def test_the_pages_grammar_is_pythons(page, site):
    rng, grammar = Random(0), GOLD.repeating(5).grammar
    strings = [s for size in range(1, 5) for s in product(NAMES, repeat=size)]
    strings += [tuple(rng.choices(NAMES, k=rng.randint(5, 9))) for _ in range(3000)]
    strings += [tuple(string.split()) for string, _ in paper_strings()]
    page.goto(site + BREAK)
    script = """strings => {
        const names = { words: BOOK.names, colours: BOOK.names.slice(0, 4), n: 5 };
        return JSON.parse(strings).map(s => new Language(names).interpret(s)?.join(" ") ?? "");
    }"""
    expected = [" ".join(string[at] for at in grammar.sources(string)) for string in strings]
    assert page.evaluate(script, json.dumps(strings)) == expected


def test_each_level_has_a_preset_that_is_real(page, site):
    page.goto(site + BREAK)
    assert page.locator("#play-presets li").count() == 3
    for link in page.locator("#play-presets a").all():
        link.click()
        assert (row(page, "mlc") == row(page, "Correct")) == (link.inner_text() == "mlc passes")


def test_no_preset_fails_by_following_another_grammar_that_fits(page, site):
    page.goto(site + BREAK)
    for link in page.get_by_role("link", name="mlc fails").all():
        link.click()
        study = page.evaluate("readAddress().language.study")
        query = tuple(page.get_by_label("Query").input_value().split())
        grammars = posterior([Example(**example) for example in study])
        answers = {grammar.interpret(query) for grammar, _ in grammars}
        assert row(page, "Correct") in answers
        assert row(page, "mlc") not in answers


def test_the_preset_on_show_is_marked_and_says_what_it_changed(page, site):
    page.goto(site + BREAK)
    marked, note = page.locator("#play-presets [aria-current]"), page.locator("#play-preset")
    expect(marked).to_have_count(0)
    for link in page.locator("#play-presets a").all():
        link.click()
        expect(link).to_have_attribute("aria-current", "true")
        expect(marked).to_have_count(1)
    page.reload()
    expect(marked).to_have_text("mlc fails")
    expect(note).to_contain_text("“fep” writes one copy. When it writes 3 copies, mlc passes.")
    page.get_by_label("Repeats").select_option("7")
    expect(marked).to_have_count(0)
    expect(note).to_be_empty()


def test_a_link_sets_everything(page, site, mlc):
    order = tuple(Random(0).sample(range(14), 14))
    setting = Setting("2 after DAX thrice", WORDS[2:], COLOURS[2:], order, 5)
    page.goto(f"{site}{BREAK}?{urlencode(setting.address())}")
    episode = setting.episode()
    assert row(page, "Correct") == episode.queries[0].output
    assert " ".join(row(page, "mlc")) == evaluate(mlc, [episode])["prediction"][0]
    shown = page.locator("#play-study b").all_inner_texts()
    assert shown == [" ".join(example.input) for example in episode.study]


def test_every_change_goes_into_the_address(page, site):
    page.goto(site + BREAK)
    page.get_by_label("Query").fill("  DAX,  Fep ")
    page.keyboard.press("Enter")
    page.get_by_label("Repeats").select_option("2")
    page.get_by_label("word for DAX").select_option("fep")  # taken, so the two swap
    page.get_by_label("colour for DAX").select_option("PINK")
    expect(page.get_by_label("Query")).to_have_value("fep dax")
    assert row(page, "Correct") == ("PINK", "PINK")
    before = page.locator("#play-study").inner_text()
    for name in "Shuffle the examples", "New labels":
        page.get_by_role("button", name=name).click()
        assert page.locator("#play-study").inner_text() != before
        before = page.locator("#play-study").inner_text()
    answers = row(page, "mlc"), row(page, "Correct")
    page.goto(page.url)
    assert (row(page, "mlc"), row(page, "Correct")) == answers and len(answers[1]) == 2
    assert page.locator("#play-study").inner_text() == before


def test_back_and_forward_show_the_case_that_the_address_names(page, site):
    def shown():
        study = page.locator("#play-study").inner_text()
        return page.url, row(page, "mlc"), page.get_by_label("Query").input_value(), study

    page.goto(f"{site}{BREAK}?query=lug+fep&n=4")
    seen = [shown()]
    for act in (
        lambda: page.locator("h2 .headerlink").first.dispatch_event("click"),
        page.get_by_role("button", name="New labels").click,
        page.get_by_role("link", name="mlc fails").first.click,
    ):
        act()
        seen.append(shown())
    assert len(set(seen)) == 4
    for expected in seen[-2::-1]:
        page.go_back()
        assert shown() == expected
    for expected in seen[1:]:
        page.go_forward()
        assert shown() == expected


def test_schema_names_can_be_typed_and_a_released_link_keeps_its_word(page, site):
    address = site + BREAK + "?words=dax.lug.wif.zup.fep.kiki.tufa&colours=RED.BLUE.PINK.GREEN"
    page.goto(address + "&query=DAX+fep")
    assert row(page, "Correct") == ("RED",) * 3
    page.goto(address + "&query=DAX+thrice")
    assert row(page, "Correct") == ("GREEN",) * 3
    page.get_by_label("Query").fill("DAX fep After dax")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Query")).to_have_value("zup fep tufa dax")
    assert row(page, "Correct") == ("RED", "GREEN", "GREEN", "GREEN")


# Written out, and not built from today's constants, since readers have stored links like these.
STORED = (
    "?words=tufa.dax.kiki.gazzer.lug.wif.zup&colours=PINK.BLUE.PURPLE.RED"
    "&order=13.4.0.1.2.3.5.6.7.8.9.10.11.12"
)


def test_a_stored_link_to_a_case_opens_as_it_was(page, site):
    page.goto(f"{site}{BREAK}{STORED}&n=2&query=gazzer+lug+zup+kiki")
    expect(page.locator("#play-notice")).to_be_empty()
    assert row(page, "Correct") == ("PURPLE", "RED", "RED")
    assert page.locator("#play-study b").all_inner_texts() == [
        "kiki wif tufa zup dax",
        "dax zup kiki",
        "tufa",
        "dax",
        "kiki",
        "gazzer",
        "tufa zup dax",
        "dax lug",
        "dax wif kiki",
        "tufa lug",
        "kiki wif tufa",
        "dax lug zup kiki",
        "kiki zup tufa wif dax",
        "dax zup kiki lug",
    ]


def test_a_stored_link_to_a_finished_test_keeps_its_marks(page, site):
    answers = "RP.KR.RRR.KRK.RBR.PRPB.BRRR.RRRP.RRRRRR.YG"  # all right but the last
    page.goto(f"{site}{TEST}{STORED}&n=3&answers={answers}", wait_until="domcontentloaded")
    expect(page.locator("#play-result")).to_contain_text("You have 9 of 10 right", timeout=60_000)
    assert row(page, "You") == ("YELLOW", "GREEN")


def test_a_new_answer_is_on_the_screen(page, site):
    page.set_viewport_size({"width": 390, "height": 560})
    page.goto(site + BREAK)
    page.get_by_role("link", name="mlc fails").first.click()
    expect(page.locator("#play-result .answer").last).to_be_in_viewport(ratio=1)
    chooser = page.get_by_label("colour for 2")
    chooser.evaluate("chooser => chooser.scrollIntoView({block: 'center', behavior: 'instant'})")
    chooser.select_option("PINK")
    expect(page.locator("#play-echo .answer").last).to_be_in_viewport(ratio=1)
    assert page.locator("#play-echo").inner_html() == page.locator("#play-result").inner_html()


def test_confidence_and_attention_are_pythons(page, site, mlc):
    setting = Setting("1 surround DAX after 1 DAX surround 1")
    episode = setting.episode()
    words = episode.queries[0].input
    trace = mlc.trace(episode.study, words)
    page.goto(f"{site}{BREAK}?{urlencode(setting.address())}")
    buttons = page.locator("#play-steps button")
    expect(buttons).to_have_count(len(trace.target))
    shown = [list(map(float, re.findall(r"([\d.]+)%", t))) for t in buttons.all_inner_texts()]
    chances = 100 * trace.activations["out"].softmax(-1).topk(2).values.numpy()
    assert shown == pytest.approx(chances, abs=0.11)

    buttons.nth(2).click()
    page.get_by_label("Decoder layer").select_option("2")
    looks = trace.activations["transformer.decoder.layers.1.multihead_attn.pattern"].mean(0)[2]
    sizes = [len(example.input + example.output) + 2 for example in episode.study]
    examples = [part.sum().item() for part in looks[len(words) + 1 : -1].split(sizes)]
    most = sorted(examples, reverse=True)[:3]
    shares = page.locator("#play-attention meter").evaluate_all("all => all.map(m => m.value)")
    assert shares[:-2] == pytest.approx(looks[: len(words)].tolist() + most, abs=1e-3)
    assert sum(shares) == pytest.approx(1)
    first = page.locator("#play-attention b").nth(len(words)).inner_text()
    assert first == " ".join(episode.study[examples.index(most[0])].input)


def test_relabellings_are_counted_in_the_present_colours_and_leave_the_page_alive(page, site):
    page.goto(f"{site}{BREAK}?query=DAX+thrice&n=1")
    many, rows = page.get_by_role("button", name="Try 100"), page.locator("#play-spread .share")
    many.click()
    rows.first.wait_for()
    assert page.locator("#play-progress").evaluate("bar => bar.value") < 100
    page.get_by_label("Repeats").select_option("3")  # another case, so that run must end
    expect(rows).to_have_count(0)
    many.click()
    expect(page.locator("#play-tally")).to_contain_text("100 relabellings gave", timeout=180_000)
    counts = [int(text.split()[0]) for text in rows.all_inner_texts()]
    discs = rows.first.locator(".disc").evaluate_all("all => all.map(disc => disc.ariaLabel)")
    assert sum(counts) == 100 and counts[0] > 80
    assert tuple(map(str.upper, discs)) == row(page, "Correct")


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("<b>bold</b>", "no word “<b>bold</b>”"),
        ("x" * 5000, "no word"),
        ("", "Type a query"),
        ("dax " * 21, "up to 20 words"),
        ("fep fep", "no meaning"),
    ],
    ids=["markup", "long word", "empty", "many words", "meaningless"],
)
def test_a_bad_query_gets_a_message_and_stays_text(page, site, query, message):
    page.goto(f"{site}{BREAK}?{urlencode({'query': query})}")
    expect(page.locator("#play-result")).to_contain_text(message)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("words", "<i>"),
        ("colours", "red.red.blue.pink"),
        ("order", "1.2"),
        ("n", "0"),
        ("answers", "Z"),
    ],
)
def test_a_damaged_link_is_named_and_the_page_works(page, site, name, value):
    page.goto(f"{site}{TEST}?{urlencode({name: value})}")
    expect(page.locator("#play-notice")).to_contain_text(f"link's {name} could not be read")
    expect(page.locator("#play-study > div")).to_have_count(14)


def test_the_test_can_be_taken_by_keyboard_and_shared(page, site, mlc):
    episodes = [Setting(query).episode() for query in QUERIES]
    page.goto(site + TEST)
    page.locator("#play-palette button").first.focus()
    buttons, at = [*DISCS, "undo", "submit"], 0
    for number, episode in enumerate(episodes):
        right = episode.queries[0].output
        for name in (*right, "RED", *(["undo"] if number else []), "submit"):
            distance, at = buttons.index(name) - at, buttons.index(name)
            for _ in range(abs(distance)):
                page.keyboard.press("Tab" if distance > 0 else "Shift+Tab")
            page.keyboard.press("Enter")
    score = f"You have 9 of 10 right, and the model has {evaluate(mlc, episodes)['correct'].sum()}."
    page.keyboard.press("Enter")  # one too many
    expect(page.locator("#play-result")).to_have_text(score, timeout=30_000)
    expect(page.locator("#play-history .people").first).to_have_text(
        "14 of 20 people got this right."
    )
    page.goto(page.url, wait_until="domcontentloaded")
    expect(page.locator("#play-result")).to_have_text(score, timeout=30_000)
    page.get_by_role("button", name="Start again").click()
    expect(page.locator("#play-question")).to_contain_text("Query 1 of 10")
    page.go_back()
    expect(page.locator("#play-result")).to_have_text(score, timeout=30_000)


@pytest.mark.parametrize("address", [BREAK, TEST])
def test_the_button_back_to_the_top_covers_nothing(page, site, address):
    page.set_viewport_size({"width": 390, "height": 400})
    page.goto(site + address)
    for top in 900, 500:  # the theme offers it when the reader scrolls up
        page.evaluate("top => scrollTo({top, behavior: 'instant'})", top)
        page.evaluate("new Promise(requestAnimationFrame)")
    button = page.locator("#pst-back-to-top")
    expect(button).to_have_attribute("style", re.compile("display: block"))
    expect(button).to_be_hidden()


def answer_red(page):
    page.locator("#play-palette").get_by_role("button", name="red").click()
    page.get_by_role("button", name="Answer", exact=True).click()


def test_feedback_is_on_the_screen_with_the_next_question(page, site):
    page.set_viewport_size({"width": 390, "height": 560})
    page.goto(site + TEST)
    for number in 1, 2:
        page.get_by_role("button", name="Answer", exact=True).evaluate(
            "button => button.scrollIntoView({block: 'end', behavior: 'instant'})"
        )
        answer_red(page)
        cards = page.locator(".card-of-answers")
        expect(cards).to_have_count(number)
        expect(cards.first).to_be_in_viewport(ratio=0.99)
        expect(page.locator("#play-question")).to_be_in_viewport(ratio=0.99)


def test_back_from_a_link_within_the_page_keeps_the_answers(page, site):
    page.goto(site + TEST)
    answer_red(page)
    page.locator("h1 .headerlink").first.dispatch_event("click")
    answer_red(page)
    page.go_back()
    expect(page.locator("#play-question")).to_contain_text("Query 3 of 10")
    page.reload()
    expect(page.locator("#play-question")).to_contain_text("Query 3 of 10")


@pytest.mark.parametrize(("n", "counts"), [(3, 1), (5, 0)])
def test_peoples_counts_come_only_with_the_repeats_that_they_saw(page, site, n, counts):
    page.goto(f"{site}{TEST}?n={n}&answers=R")
    expect(page.locator(".card-of-answers")).to_have_count(1)
    expect(page.locator("#play-history .people")).to_have_count(counts)


def test_a_word_outside_the_language_stays_outside(page, site):
    def problem():
        """Each word of the query as its place among the labels, or else in the query."""
        labels = parse_qs(urlsplit(page.url).query)["words"][0].split(".")
        words = page.get_by_label("Query").input_value().split()
        return [NAMES[labels.index(w)] if w in labels else words.index(w) for w in words]

    page.goto(f"{site}{BREAK}?query=tufa+fep+gazzer+tufa")
    page.get_by_label("word for 2").select_option("tufa")
    expect(page.get_by_label("Query")).to_have_value("lug fep gazzer lug")
    for _ in range(6):
        page.get_by_role("button", name="New labels").click()
        assert problem() == [0, "thrice", 2, 0]


@pytest.mark.parametrize("name", ["word for DAX", "colour for 1", "Repeats"])
def test_arrowing_to_an_option_is_the_same_as_picking_it(page, site, name):
    page.goto(start := site + BREAK)
    chooser = page.get_by_label(name)
    for _ in range(3):
        chooser.press("ArrowDown")
    reached, value = page.url, chooser.input_value()
    page.go_back()
    assert page.url == start != reached
    chooser.select_option(value)
    assert page.url == reached


def test_the_model_also_runs_in_a_book_opened_from_the_disk(page, built):
    page.goto((built / BREAK).as_uri())
    page.get_by_label("Repeats").select_option("2")
    assert row(page, "mlc") and "n=2" in page.url
    page.get_by_role("button", name="Try 100").click()
    page.locator("#play-spread .disc").first.wait_for()


def is_uncovered(locator):
    """Whether the element is what a finger would touch, at its top and at its bottom."""
    script = """target => {
        const { left, right, top, bottom } = target.getBoundingClientRect();
        const touched = (y) => document.elementFromPoint((left + right) / 2, y);
        return [top + 2, bottom - 2].every((y) => target.contains(touched(y)));
    }"""
    return locator.evaluate(script)


@pytest.mark.parametrize(
    ("link", "case"),
    [
        (BREAK + "?query=lug+fep&n=4", "#play-result"),
        (TEST + "?colours=pink.red.blue.green", "#play-study > div"),
        (TEST + "?answers=R.G", "#play-question"),
        (TEST + "?answers=" + ".".join("R" * 10), "#play-result"),
    ],
)
def test_a_shared_link_opens_with_its_case_on_the_screen(page, site, link, case):
    page.set_viewport_size({"width": 390, "height": 400})
    page.goto(site + link)
    assert is_uncovered(page.locator(case).first)


def test_a_plain_link_opens_at_the_top(page, site):
    page.goto(site + BREAK + "?fbclid=1")
    assert page.evaluate("scrollY") == 0


def test_starting_again_shows_the_new_examples(page, site):
    page.set_viewport_size({"width": 390, "height": 560})
    page.goto(f"{site}{TEST}?answers=R.G.B.R.G.B")
    page.get_by_role("button", name="Start again").click()
    assert is_uncovered(page.locator("#play-study > div").first)
    page.keyboard.type("r\n")
    expect(page.locator("#play-question")).to_contain_text("Query 2 of 10")


def test_the_pinned_answer_never_covers_the_focused_chooser(page, site):
    page.set_viewport_size({"width": 390, "height": 560})
    page.goto(site + BREAK)
    choosers = page.locator("#play-labels select").all()
    choosers[0].evaluate("first => first.scrollIntoView({block: 'center', behavior: 'instant'})")
    choosers[0].focus()
    for chooser in choosers:
        expect(chooser).to_be_focused()
        assert is_uncovered(chooser)
        page.keyboard.press("Tab")


def test_letter_keys_add_discs_and_an_empty_answer_is_explained(page, site):
    page.goto(site + TEST)
    page.get_by_role("button", name="Answer", exact=True).click()
    expect(page.locator("#play-asking")).to_contain_text("at least one disc")
    page.keyboard.type("ykb")
    page.keyboard.press("Backspace")
    page.keyboard.press("Enter")
    assert row(page, "You") == ("YELLOW", "PINK")


def test_a_disabled_button_looks_disabled(page, site):
    page.goto(f"{site}{BREAK}?query=")
    expect(page.get_by_role("button", name="Try 100")).to_have_css("opacity", "0.5")
    expect(page.get_by_role("button", name="Ask")).to_have_css("opacity", "1")


def test_a_readers_marks_do_not_wait_for_the_weights(page, site):
    held = []
    page.context.route("**/weights.js", lambda route: held.append(route))
    page.goto(f"{site}{TEST}?answers=YB.R", wait_until="domcontentloaded")
    expect(page.locator("#play-result")).to_have_text("You have 1 of 2 right.")
    expect(page.locator(".answer", has_text="Model").first).to_contain_text("loading")
    held[0].continue_()
    expect(page.locator("#play-result")).to_contain_text("and the model has 2", timeout=30_000)


def test_all_but_mlc_works_when_the_weights_never_come(page, site, faults):
    def after_the_failure(route):
        page.wait_for_timeout(300)
        route.continue_()

    page.context.route("**/weights.js", lambda route: route.abort())
    page.context.route("**/break-the-model.js*", after_the_failure)
    page.goto(site + BREAK)
    expect(page.locator(".answer", has_text="mlc").first).to_contain_text("Reload the page")
    assert row(page, "phrases") == row(page, "Correct") == ("GREEN", *["YELLOW"] * 3)
    assert "Failed to load" in faults.pop()
