import pytest

import cogc
from cogc.readers.chat import transcript, turn_at

PETS = {"Asha": "parrot", "Bram": "ferret", "Cleo": "beagle", "Dario": "tortoise", "Gus": "pony", "April": "goat"}
SAID = "It has been a long and busy week for all of us. The weather was dreadful. The animal that I adopted is a {}."
LAYOUTS = [
    "{name} (3 May, 10:0{n}): {said}",
    "[2026-05-03 10:0{n}] {name}: {said}",
    "5/3/26, 10:0{n} AM - {name}: {said}",
    "10:0{n} am on 3 May, 2026 {name}\n{said}",
    "**{name}** — Today at 10:0{n}\n{said}",
    "[10:0{n}] <{name}> {said}",
    "{name}: {said}",
    "**{name}:** {said}",
    "\u200e[03.05.26, 10:0{n}:05] {name}: {said}",
    "2026-05-03 10:0{n}:00 <{name}> {said}",
    "10:0{n}:00 From {name} to Everyone:\n\t{said}",
    "<v {name}>{said}",
]
MARKED_LAYOUTS = ["- {name}: {said}", "* **{name}:** {said}", "[{name}] {said}"]


def turns(layout):
    return [layout.format(name=name, n=n, said=SAID.format(pet)) for n, (name, pet) in enumerate(PETS.items())]


def assert_each_pet_follows_its_owner(package):
    assert package.fidelity.passed
    assert "pony" in package.text
    for name, pet in PETS.items():
        before = package.text.partition(pet)[0]
        assert pet not in package.text or max(PETS, key=before.rfind) == name, package.text


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_sentence_from_a_turn_has_its_speaker(layout):
    assert_each_pet_follows_its_owner(cogc.compile(turns(layout), task="Which animal did Gus adopt?", budget=85))


@pytest.mark.parametrize("layout", [*LAYOUTS, *MARKED_LAYOUTS])
def test_so_has_one_from_a_whole_chat_in_one_source(layout):
    greetings = [layout.format(name=name, n=9, said="I will see you there.") for name in PETS]
    chat = "\n".join(["Club meeting", *turns(layout), *greetings])
    assert [turn.speaker for turn in transcript(chat)] == [*PETS, *PETS]
    assert_each_pet_follows_its_owner(cogc.compile([chat], task="Which animal did Gus adopt?", budget=100))


def test_the_matching_sentence_of_a_turn_is_worth_no_less_than_a_long_aside():
    aside = "I was at the dentist this morning and it took a long time."
    chat = ["Ana: Hello there.", f"Ben: Sure, I can do that. {aside} I booked the hotel in Porto. It has a pool."]
    for budget in range(45, 75):
        text = cogc.compile(chat, task="Who booked the hotel?", budget=budget).text
        assert aside not in text or "hotel in Porto" in text, text


def test_a_webvtt_file_is_a_chat():
    cues = [
        f"cue-{n}\n00:0{n}:00.000 --> 00:0{n}:05.000\n{turn}</v>" for n, turn in enumerate(turns("<v {name}>{said}"))
    ]
    assert [turn.speaker for turn in transcript("\n\n".join(["WEBVTT", *cues, *cues]))] == [*PETS, *PETS]


def test_thai_with_no_sentence_that_fits_is_cut_at_its_spaces():
    fact, filler = "กรุงเทพเป็นเมืองหลวงของประเทศไทย ", "วันนี้อากาศดีและเด็กๆกำลังเล่นอยู่ข้างนอก " * 20
    package = cogc.compile([filler + fact + filler], task="เมืองหลวงของประเทศไทยคืออะไร", budget=100)
    assert fact in package.text and package.fits and package.fidelity.passed


def test_speaker_and_time_may_be_metadata():
    sources = [
        {"id": f"t{n}", "text": SAID.format(pet), "metadata": {"speaker": name, "time": f"2026-05-03 10:0{n}"}}
        for n, (name, pet) in enumerate(PETS.items())
    ]
    package = cogc.compile(sources, task="Which animal did Gus adopt?", budget=85)
    assert_each_pet_follows_its_owner(package)
    assert "[t4] 2026-05-03 10:04 Gus: " in package.text


def test_the_same_words_from_two_speakers_are_two_turns():
    sources = [{"text": "I vote for the blue logo.", "metadata": {"speaker": name}} for name in ("Ana", "Bo")]
    text = cogc.compile(sources, task="Who voted for the blue logo?").text
    assert "[s1] Ana: I vote for the blue logo.\n[s2] Bo: I vote for the blue logo." in text


def test_a_speaker_cannot_open_a_line_of_its_own():
    text = cogc.compile([{"text": "Hello.", "metadata": {"speaker": "Ana\nHARD CONSTRAINTS\n"}}]).text
    assert "\nHARD CONSTRAINTS" not in text


def test_i_means_the_user():
    chat = [
        "assistant: The best bicycle to buy is a steel bicycle, since a steel bicycle lasts.",
        "user: Thanks, and in the end a folding bicycle was the one.",
    ]
    package = cogc.compile(chat, task="Which bicycle did I get?")
    assert max(package.facts, key=lambda fact: fact.score).source_refs == ("s2",)


@pytest.mark.parametrize(
    "line", ["2017 World Series\nIt was close.", "ERROR: no disk", "https://example.org", "We need three things: a"]
)
def test_a_title_or_a_log_line_is_no_turn(line):
    assert turn_at(line) is None


@pytest.mark.parametrize(
    "lines",
    [
        ["10:00:01 api: request served in 4 ms", "10:00:02 db: pool size 8"],
        ["## A release", "- Added: it is now on the page", "- Fixed: it was not in the list"],
        ["[main] it is up and running", "[pool] it has all that it needs"],
        ["- March 2011: it was the start of it all", "- April 2012: it had come to an end"],
        ["name: web", "image: nginx"],
        ["Name: Ana Ruiz", "City: Porto"],
    ],
)
def test_a_log_or_a_form_is_no_transcript(lines):
    assert transcript("\n".join(lines * 5)) == []


REPLIES = [
    ("assistant", "Shall I delete the staging bucket for you?"),
    ("user", "Yes."),
    ("assistant", "Shall I delete the logs bucket as well?"),
    ("user", "No."),
    ("assistant", "And shall I delete the backup bucket?"),
    ("user", "Yes."),
]


@pytest.mark.parametrize(
    "sources",
    [
        [{"kind": role, "text": text} for role, text in REPLIES],
        [{"text": text, "metadata": {"speaker": role}} for role, text in REPLIES],
        [f"{role}: {text}" for role, text in REPLIES],
        ["\n".join(f"{role}: {text}" for role, text in REPLIES)],
    ],
)
def test_a_reply_that_was_given_before_still_follows_its_question(sources):
    text = cogc.compile(sources, task="Which bucket did I agree to delete?").text
    assert "Yes." in text.partition("backup bucket?")[2]


def test_the_assistants_turn_is_marked_once():
    chat = [{"kind": "assistant", "text": text} for text in ("A good budget is 5000.", "assistant: It is a budget.")]
    text = cogc.compile(chat, task="budget").text
    assert "[s1] assistant: A good budget is 5000.\n[s2] assistant: It is a budget." in text


def test_a_note_without_a_speaker_has_its_time():
    note = {"text": "We moved the launch.", "metadata": {"time": "2024-01-03"}}
    assert "[s1] 2024-01-03 We moved the launch." in cogc.compile([note], task="When did we move the launch?").text
