"""Speakers on the page, in Chromium.

The speech model has random weights. `talk_of` makes transcripts up; the others are really labelled.
"""

import re

import pytest
from browsers import WORDS, audio, button, expect_at
from harness import JOBS, TINY, until
from playwright.sync_api import expect
from stored import TALK, talk_of

PHONE = {"viewport": {"width": 360, "height": 640}, "is_mobile": True, "has_touch": True}
MARKUP = "<img src=x onerror=alert(1)><b>\"'&amp;${1}"
NAMES = "#text .speaker"


@pytest.fixture(scope="module")
def server(start_for_module):
    return start_for_module.server("--model", TINY)


def lines(server, job):
    return server.http.get(f"{JOBS}/{job['id']}/download").text.splitlines()


def answer(page, name):
    expect(page.get_by_label("Name", exact=True)).to_be_focused()
    page.keyboard.insert_text(name)
    page.keyboard.press("Enter")


def choose(page, name):
    button(page.locator("#chooser"), name).click()


def test_rename_merge_give_and_undo_with_names_that_stay_text(server, visit):
    page = visit(server, job := talk_of(server, *TALK))
    button(page, "3 speakers").click()
    button(page, "Rename Speaker 1").click()
    answer(page, MARKUP)
    expect(button(page, f"Rename {MARKUP}")).to_be_focused()
    button(page, "Merge Speaker 3 into another").click()
    choose(page, "Speaker 2")
    expect(page.locator("#people .name")).to_have_text([MARKUP, "Speaker 2"])
    button(page, "Close").click()
    expect(page.locator(NAMES)).to_have_text([MARKUP, "Speaker 2", MARKUP])
    expect(page.locator("#lanes bdi")).to_have_text([MARKUP, "Speaker 2"])

    # From the middle of "mill" to the middle of "Monday".
    page.locator(WORDS).nth(4).hover()
    page.mouse.down()
    page.locator(WORDS).nth(7).hover()
    page.mouse.up()
    button(page, "Give 4 words to…").click()
    expect(page.locator("#chooser-detail")).to_have_text("“mill on a Monday”")
    choose(page, "A new speaker…")
    answer(page, "Cy")
    expect(page.locator(NAMES)).to_have_text([MARKUP, "Cy", MARKUP, "Speaker 2", MARKUP])
    page.locator(NAMES).last.click()
    choose(page, "Cy")
    expect(page.locator(NAMES).last).to_have_text("Cy")
    assert lines(server, job)[1::4] == ["Cy: mill on a Monday", "Cy: It had rained all that day."]
    assert audio(page, "paused") and not page.locator("img[src=x], #job b:not(#elapsed), dialog b").count()

    button(page, "Download").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Who spoke when").click()
    assert download.value.path().read_text().count(" Cy ") == 2
    button(page, "Run again").click()
    expect(page.locator("#question-detail")).to_contain_text("Your 4 edits of the speakers")
    button(page, "Cancel").click()

    page.reload()
    for _ in range(4):
        button(page, "Undo the last edit").click()
    expect(page.locator(NAMES)).to_have_text([f"Speaker {number}" for number, _ in TALK])
    expect(page.locator("#text p")).to_have_text([text for _, text in TALK])
    expect(button(page, "Undo the last edit")).to_be_hidden()


def test_by_the_keyboard_alone(server, visit):
    page = visit(server, talk_of(server, *TALK))
    page.wait_for_selector(WORDS)

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    press(".", ".", "i", ".", ".", "o", "s")
    expect(page.locator("#chooser-detail")).to_have_text("“at the mill”")
    press("ArrowDown", "Enter")
    expect(page.locator(NAMES)).to_have_text([f"Speaker {number}" for number in (1, 3, 1, 2, 3, 1)])
    expect(page.locator("#text .now")).to_have_text("mill")
    press("z")
    expect(page.locator(NAMES)).to_have_count(4)
    press("p", "s", "Enter")
    expect(page.locator(NAMES)).to_have_text(["Speaker 1", "Speaker 3", "Speaker 1"])

    # A name that somebody has already is taken for a merge, once that is agreed.
    press("n", "Tab", "Enter")
    answer(page, "Speaker 3")
    expect(page.get_by_role("heading", name="Merge them?")).to_be_visible()
    press("Tab", "Enter")
    expect(page.locator(NAMES)).to_have_text(["Speaker 3"])
    press("Escape")
    expect(page.locator("#text")).to_be_focused()


@pytest.mark.slow
def test_a_tab_follows_another_and_never_overwrites_it_unseen(server, visit):
    job = talk_of(server, *TALK)
    first, second = visit(server, job), visit(server, job, refused="409")
    for page in first, second:
        page.locator(NAMES).first.click()
        choose(page, "Or rename Speaker 1…")
    answer(first, "Ann")
    expect(second.locator(NAMES).first).to_have_text("Ann")
    answer(second, "Bo")
    expect(second.locator("#question-detail")).to_contain_text("changed elsewhere")
    expect(second.get_by_label("Name", exact=True)).to_have_value("Bo")
    assert lines(server, job)[0].startswith("Ann: ")
    second.keyboard.press("Enter")
    expect(second.locator(NAMES).first).to_have_text("Bo")


@pytest.mark.slow
def test_an_edit_never_reaches_a_recording_that_was_opened_meanwhile(server, visit):
    first, second = talk_of(server, *TALK), talk_of(server, *TALK[:2])
    page = visit(server, first)
    page.locator(NAMES).first.click()
    page.goto(f"{server.url}/#/jobs/{second['id']}")
    expect(page.locator(NAMES)).to_have_count(2)
    choose(page, "Speaker 2")
    expect(page.locator("#toasts")).to_contain_text("no longer open")
    assert lines(server, second)[0].startswith("Speaker 1: ")


@pytest.mark.slow
def test_an_hour_of_twelve_speakers_on_a_phone(server, visit):
    turns = [(at % 12 + 1, f"turn{at} of six words in all.") for at in range(1200)]

    def prepare(page):
        """The clip is too short to be moved about in for an hour, so the page gets none of it."""
        page.add_init_script("Object.defineProperty(HTMLMediaElement.prototype, 'src', { set() {} })")

    page = visit(server, talk_of(server, *turns), prepare=prepare, **PHONE)
    lanes = page.locator("#lanes svg")
    expect(page.locator("#lanes bdi")).to_have_text([f"Speaker {number}" for number in range(1, 13)])
    timeline, lane = page.locator("#timeline").bounding_box(), lanes.first.bounding_box()
    assert (lane["x"], lane["width"]) == pytest.approx((timeline["x"], timeline["width"]), abs=1)
    assert page.locator("#text").bounding_box()["height"] > 200

    colours = "lanes => lanes.map(lane => getComputedStyle(lane).fill)"
    for scheme in "light", "dark":
        page.emulate_media(color_scheme=scheme)
        card = page.locator("main").evaluate("main => getComputedStyle(main).backgroundColor")
        fills = set(lanes.evaluate_all(colours))
        assert len(fills) == 12 and min(contrast(fill, card) for fill in fills) >= 4.5

    lanes.last.tap()
    expect(page.locator("#elapsed")).to_have_text(re.compile(r"^(29|30):"))
    current = page.locator("#text .row:has(.now)")
    expect(current).to_be_in_viewport()
    current.locator(".speaker").tap()
    choose(page, "A new speaker…")
    answer(page, "Someone with a very long name indeed, " * 2)
    expect(current.locator(".speaker")).to_contain_text("Someone")
    expect(current).to_be_in_viewport()
    button(page, "13 speakers").tap()
    expect(button(page, "Close")).to_be_in_viewport(ratio=0.99)
    assert page.locator("#cast").evaluate("dialog => dialog.scrollWidth <= dialog.clientWidth")
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def contrast(*colours):
    """As WCAG 2 defines it, between two `rgb(...)`."""

    def luminance(colour):
        channels = [int(value) / 255 for value in re.findall(r"\d+", colour)]
        linear = [it / 12.92 if it <= 0.04045 else ((it + 0.055) / 1.055) ** 2.4 for it in channels]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]

    darker, lighter = sorted(map(luminance, colours))
    return (lighter + 0.05) / (darker + 0.05)


def test_speakers_are_added_later_and_a_remembered_voice_is_found_at_upload(
    start, speaker_models, visit, conversation
):
    server = start.server("--model", TINY, "--speaker-models", speaker_models)
    page = visit(server, server.wait(server.upload(conversation)))
    button(page, "Forward 5 seconds").click()
    expect(page.locator("[data-format=rttm]")).to_have_attribute("hidden", "")
    button(page, "Add speakers").click()
    number = page.get_by_label("How many, if you know")
    number.fill("3-2")
    number.press("Enter")
    assert "a range such as" in number.evaluate("field => field.validationMessage")
    number.fill("2")
    number.press("Enter")
    button(page, "2 speakers").click()
    expect_at(page, 5)
    expect(button(page, "Remember Speaker 2's voice")).to_be_disabled()
    button(page, "Hear Speaker 2's next turn").click()
    until(lambda: not audio(page, "paused"), "it to play")
    button(page, "Rename Speaker 2").click()
    answer(page, "Bo")
    button(page, "Remember Bo's voice").click()
    button(page, "Remember").click()
    expect(page.locator("#voice-list .name")).to_have_text(["Bo"])

    page.goto(server.url)
    page.get_by_text("Options").click()
    page.get_by_role("combobox", name="Speakers").select_option(label="Find them")
    page.get_by_label("How many", exact=True).fill("2-4")
    expect(page.locator("#options-set")).to_have_text("2-4 speakers")
    page.locator("#files").set_input_files(conversation)
    expect(page.locator("#lanes bdi")).to_have_text(["Speaker 1", "Bo"])
    assert server.job({"id": page.url.rsplit("/", 1)[1]})["parameters"]["speakers"] == "2-4"
    button(page, "2 speakers").click()
    button(page, "Find again").click()
    expect(page.locator("#question-detail")).to_contain_text("lose their names")
    page.locator("#decline").click()
    page.goto(server.url)
    button(page, "Remembered voices").click()
    button(page, "Forget Bo").click()
    button(page, "Forget").click()
    expect(page.locator("#no-voices")).to_be_visible()
    assert server.http.get("/api/v1/voices").json() == []


@pytest.mark.slow
def test_an_error_shows_over_a_dialog_and_labelling_can_be_stopped(start, visit):
    server = start.server("--model", TINY)
    page = visit(server, talk_of(server, *TALK), refused="400")
    button(page, "3 speakers").click()
    button(page, "Rename Speaker 2").click()
    answer(page, "Bo")
    button(page, "Remember Bo's voice").click()
    button(page, "Remember").click()
    expect(page.locator("#toasts")).to_contain_text("less than 3 seconds")
    button(page, "Dismiss").click()

    server.http.post("/api/v1/admin/step-aside")
    server.wait(server.upload(), "processing")
    button(page, "Find again").click()
    expect(page.locator("#question-detail")).to_contain_text("Your 1 edit of the speakers")
    page.locator("#agree").click()
    expect(page.locator("#state-name")).to_have_text("Waiting to find speakers")
    expect(page.locator(NAMES).nth(1)).to_have_text("Bo")
    button(page, "Stop").click()
    expect(page.locator("#notices")).to_contain_text("labelling was stopped")
    expect(button(page, "Undo the last edit")).to_be_visible()
