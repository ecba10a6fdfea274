"""Candidates, the clean-up of old entries, and what a user asks to have forgotten or replaced."""

import json
import time

import pytest
from click.testing import CliRunner
from support.remembering import on_disk, texts

import cogc
from cogc.cli import main
from cogc.memory import capture, log, review

ASIDE = "Add a retry to the client. Use exponential backoff for retries."
CANDIDATE = "Use exponential backoff for retries."


def run(*arguments, **options):
    result = CliRunner().invoke(main, ["memory", *arguments], catch_exceptions=False, **options)
    assert result.exit_code == 0, result.stderr
    return result.stdout


@pytest.mark.parametrize(
    "message",
    [
        "yes, let's go with B",
        "I'd prefer that",
        "Never do that again",
        "don't push",
        "don't change anything, just tell me",
        "I don't like 4f9c2ab, it hides the output",
        "can you add a test so we don't break this in the future?",
        "For the rest of this conversation, reply in French.",
        "forget about the tests",
    ],
)
def test_what_needs_its_conversation_is_never_kept_however_often_it_is_said(message):
    memory = cogc.Memory("ada")
    for conversation in "abc":
        assert memory.observe(message, conversation=conversation) == ()
    assert memory.proposals() == ()


@pytest.mark.parametrize(
    "sentence",
    [
        "we should use typed ids wherever we can",
        "generated files should not be edited ever",
        "when naming functions, start the name with 'do_'",
    ],
)
def test_a_rule_that_names_its_reach_is_kept_from_inside_a_request(sentence):
    assert texts(cogc.Memory("ada").observe(f"Fix the login test, then open a PR. {sentence}")) == [sentence]


def test_a_candidate_waits_in_view_however_often_it_is_said():
    memory = cogc.Memory.for_project()
    for conversation in ("first", "second"):
        assert memory.observe(ASIDE, conversation=conversation) == ()
    assert texts(memory.proposals()) == [CANDIDATE]
    assert (memory.recall("retries").text, memory.search()) == ("", ())
    assert "1 for `cogc memory review` (candidates: 1)" in run()
    memory.observe(f"Always {CANDIDATE.lower()}")
    assert len(memory.search()) == 1 and memory.proposals() == ()


def test_a_candidate_is_approved_or_rejected(memory):
    memory.observe(ASIDE, conversation="first")
    memory.reject(memory.proposals()[0].id)
    for conversation in ("second", "third"):
        assert memory.observe(ASIDE, conversation=conversation) == memory.proposals() == ()
    memory.observe("Add a log line. Use structured logging.")
    memory.approve(memory.proposals()[0].id)
    assert "- Use structured logging.\n" in memory.recall("logging").text and memory.doubtful() == ()


def test_a_candidate_expires(memory, monkeypatch):
    memory.observe(ASIDE, conversation="first")
    proposal, later = memory.propose("Tests are slow."), time.time() + (review.CANDIDATE_DAYS + 1) * 86400
    monkeypatch.setattr(time, "time", lambda: later)
    assert memory.proposals() == (proposal,)
    assert memory.observe(ASIDE, conversation="second") == ()
    assert [each.conversation for each in memory.proposals() if not each.proposed_by] == ["second"]


def test_a_model_may_veto_and_then_only_a_person_commits(provider):
    provider.script(*['{"rules": []}'] * 2)
    memory = cogc.Memory("ada", model=provider.model())
    for conversation in "ab":
        assert memory.observe("Never push to main.", conversation=conversation) == ()
    assert memory.approve(memory.proposals()[0].id).text == "Never push to main."


@pytest.fixture
def old_memory(monkeypatch):
    """What the first release stored: every statement that it found."""
    memory = cogc.Memory.for_project()
    with monkeypatch.context() as patch:
        patch.setattr(capture, "_graded", lambda each, *_: capture.Captured(each.text, "fact", "lasting"))
        patch.setattr(log.Log, "vouch", lambda *_: None)
        for message in ("I'd prefer that", "Never push to main.", "we have an import cycle now"):
            memory.observe(message, conversation="old")
        memory.remember("Ask Grace about the blue one.")
    return memory


def test_review_offers_old_entries_and_removes_nothing_unasked(old_memory):
    listed = json.loads(run("review", "--json"))
    assert [each["text"] for each in listed] == ["I'd prefer that", "we have an import cycle now"]
    assert len(old_memory.search()) == 4
    run("review", "reject", listed[0]["id"])
    run("review", "approve", listed[1]["id"])
    assert old_memory.doubtful() == () and len(old_memory.search()) == 3


def test_review_takes_one_key_for_each(old_memory):
    old_memory.observe(ASIDE)
    assert "[3/3, recalled today]" in run("review", "ask", input="ynq")
    assert CANDIDATE in texts(old_memory.search()) and "I'd prefer that" not in texts(old_memory.search())
    assert texts(old_memory.doubtful()) == ["we have an import cycle now"]


@pytest.mark.parametrize(
    "messages",
    [
        ["I have asthma. Please don't save that to memory."],
        ["I have asthma, but don't remember that"],
        ["Off the record: I have asthma."],
        ["I have asthma.", "don't save that"],
        ["I have asthma.", "Actually, forget that."],
        ["I have asthma.", "Fix the build.", "Please forget that I have asthma."],
        ["I have asthma.", "Can you forget what I told you about asthma?"],
        ["I have asthma.", "remove my asthma from your memory"],
        ["I have asthma. Keep that between us."],
        ["I have asthma. Please don't memorize my asthma."],
        ["I have asthma.", "That's private, don't keep it."],
        ["I have asthma.", "I don't want that saved, thanks. What is for dinner?"],
        ["I have asthma.", "Oops, erase what I just told you."],
        ["I have asthma.", "Pretend I never said that."],
        ["I have asthma.", "Delete everything you know about asthma."],
        ["I have asthma.", "Fix the build and forget about my asthma."],
        ["I have asthma.", "I work at Acme.", "Forget where I work and that I have asthma."],
    ],
)
def test_what_the_user_does_not_want_kept_reaches_no_file(messages, store):
    memory = cogc.Memory("ada", store=store)
    for message in ["I live in Ghent.", *messages]:
        memory.observe(message, conversation="c")
    assert texts(memory.search(history=True)) == ["I live in Ghent."]
    assert "asthma" not in on_disk(store)


@pytest.mark.parametrize(
    "later",
    [
        ["Fix the build.", "Don't save that."],
        ["Don't save that file."],
        ["Forget about the tests, just commit."],
        ["Don't forget that I run tests."],
        ["forget my last test run"],
        ["Don't save it, just print it."],
        ["I don't remember that."],
        ["It does not save that."],
        ["Don't log it."],
        ["don't remember what we said about tests"],
        ["The doc says:\n\nForget what I said about tests."],
    ],
)
def test_other_talk_of_saving_and_forgetting_erases_nothing(later):
    memory = cogc.Memory("ada")
    for message in ["Always run the tests.", *later]:
        memory.observe(message, conversation="c")
    assert "Always run the tests." in texts(memory.search(history=True))


def test_forgetting_a_home_takes_its_history_from_every_tier_and_nothing_else(any_store):
    own, shop = cogc.Memory("ada", store=any_store), cogc.Memory("ada", label="shop", store=any_store)
    own.observe("I live in Porto.")
    shop.observe("I moved to Graz.")
    assert texts(own.search()) == ["I moved to Graz."]
    kept = [shop.remember(text).text for text in ("My sister lives in Turin.", "Migrations live in db/.")]
    shop.observe("Forget where I live.")
    assert sorted(texts(shop.search(history=True))) == sorted(kept)


@pytest.mark.parametrize(
    ("later", "state"),
    [
        ("We decided to store the scans in Nextcloud instead.", "superseded"),
        ("We decided to store the scans in Nextcloud.", "conflict"),
        ("We decided on Nextcloud instead.", "conflict"),
        ("We decided on Amazon Drive instead.", "conflict"),
        ("We decided against Dropbox.", "conflict"),
        ("We dropped Dropbox in favour of Nextcloud.", "conflict"),
        ("We moved the scans to Nextcloud.", "superseded"),
        ("Change of plan: the scans go in Nextcloud.", "conflict"),
        ("We decided against Dropbox for invoices.", "live"),
        ("We decided to index the scans with Tika.", "live"),
        ("We decided to store the photos in Dropbox.", "live"),
        ("We decided to ship on Fridays instead.", "live"),
    ],
)
def test_a_later_decision_replaces_or_is_flagged(later, state):
    memory = cogc.Memory("ada")
    (first,) = memory.observe("We decided to store the scans in Dropbox.")
    assert texts(memory.observe(later)) == [later]
    now = next(each for each in memory.search(history=True) if each.id == first.id)
    assert ("conflict" if now.conflict else now.state) == state


def test_a_project_replaces_or_disputes_the_users_entry_only_for_itself():
    own, shop = cogc.Memory("ada"), cogc.Memory("ada", label="shop")
    for text in ("We decided to store the scans in Dropbox.", "Indent with tabs."):
        own.remember(text)
    for text in ("We decided to store the scans in Nextcloud instead.", "Indent with spaces."):
        shop.observe(text)
    recalled = shop.recall().text
    assert "Dropbox" not in recalled and recalled.count("unsettled conflict") == 2
    assert "Dropbox" in own.recall().text and "conflict" not in own.recall().text


def test_a_recall_puts_the_newer_entry_first_whatever_the_query():
    memory = cogc.Memory("ada")
    for text in ("Run tests with pytest.", "Run tests with make test."):
        memory.remember(text)
    opening, _, newer, older, _ = memory.recall("pytest").text.splitlines()
    assert "newest first" in opening and "make" in newer and "pytest" in older


def test_remember_replaces_an_entry_in_its_own_tier_and_list_shows_all():
    old = json.loads(run("remember", "--tier", "user", "--pin", "--json", "Lunch is at noon."))[0]["id"]
    run("remember", "--replaces", old[:6], "We eat late.")
    (entry,) = cogc.Memory("local").search()
    assert (entry.text, entry.pinned) == ("We eat late.", True)
    for n in range(25):
        cogc.Memory.for_project().remember(f"Shelf {n} holds box{n}.")
    assert len(run("list").splitlines()) == 26 and "Lunch" in run("list", "--history")
    with pytest.raises(cogc.InputError, match="no live entry"):
        cogc.Memory("local").remember("We eat early.", replaces=old)


def test_a_long_remark_that_shares_a_word_replaces_nothing():
    memory = cogc.Memory("ada")
    (entry,) = memory.observe("Always keep our working notes in the wiki.")
    memory.observe(
        "The exit hook never actually worked, but I also think it's an odd case, so let's just take it out entirely."
    )
    assert memory.search() == (entry,)


def test_forgetting_everything_about_me_spares_the_projects_rules():
    memory = cogc.Memory("ada")
    for message in ("Never push to main.", "I live in Ghent.", "My name is Ada.", "Forget all you know about me."):
        memory.observe(message)
    assert texts(memory.search(history=True)) == ["Never push to main."]


def test_a_pasted_plan_commits_none_of_its_rules(memory):
    steps = "".join(f"## Step {n}\n\n- Use the old parser for {'very ' * 20}old files\n\n" for n in range(9))
    assert memory.observe(f"{steps}## Rules\n\n- Wrap the tree only\n- Always sign commits\n") == ()
    assert texts(memory.proposals()) == ["Always sign commits"]


def test_review_says_what_it_settled_before_a_faulty_id(old_memory):
    first = old_memory.doubtful()[0]
    result = CliRunner().invoke(main, ["memory", "review", "reject", first.id, "ffffff"])
    assert result.exit_code == 2 and first.text in result.stdout and "ffffff" in result.stderr


def test_a_reworded_rule_is_still_a_rule():
    memory = cogc.Memory("ada")
    old = memory.remember("Never push to main.")
    assert memory.remember("Push to main only on Fridays.", replaces=old.id).kind == "rule"


def test_what_waits_in_several_tiers_is_listed_oldest_first(monkeypatch):
    first, later = cogc.Memory("ada").propose("Tests are slow."), time.time() + 60
    monkeypatch.setattr(time, "time", lambda: later)
    shop = cogc.Memory("ada", label="shop")
    second = shop.propose("The cart is cached.")
    assert shop.proposals() == (first, second)
