"""A later message never leaves an entry that it changes standing alone, and leaves the others as they were."""

from pathlib import Path

import pytest

import cogc

LINES = (Path(__file__).parent / "changes_of_mind.txt").read_text(encoding="utf-8").splitlines()[1:]


@pytest.mark.parametrize(("effect", "earlier", "later"), [line.split(" | ") for line in LINES])
def test_what_a_later_message_does_to_an_entry(effect, earlier, later):
    memory = cogc.Memory("ada", author="")
    entry = memory.remember(earlier, conversation="monday")
    memory.observe(later, conversation="friday")
    recalled = memory.recall(earlier)
    stands_alone = entry in recalled.entries
    assert stands_alone == (effect == "spares"), recalled.text
    if effect == "forgets":
        assert earlier not in recalled.text
    if effect == "changes":
        assert any(each.text in later for each in recalled.entries if each.id != entry.id)


def test_a_request_to_forget_that_matches_nothing_says_so(caplog):
    memory = cogc.Memory("ada")
    memory.observe("I have asthma.")
    assert "nothing was erased" in memory.observe("Forget my illness.").notice
    assert "nothing was erased" in caplog.text and "illness" not in caplog.text
    assert memory.observe("Forget my asthma.").notice == ""
    assert memory.search(history=True) == ()


def test_a_change_in_a_project_reaches_the_user_s_own_entry():
    cogc.Memory("ada").remember("The test broker is on port 5544.")
    shop = cogc.Memory("ada", label="shop")
    shop.observe("the broker listens on 6001")
    assert shop.recall("broker").text.count("unsettled conflict") == 2


def test_where_the_project_is_unknown_only_facts_about_the_user_reach_other_projects():
    cogc.Memory("ada", label="unknown-1f").observe("I live in Porto. Never push to main.")
    assert [each.text for each in cogc.Memory("ada", label="unknown-2e").search()] == ["I live in Porto."]


def test_a_conversation_warns_of_a_request_to_forget_that_matches_nothing():
    conversation = cogc.Conversation("monday", memory=cogc.Memory("ada"))
    (warning,) = conversation.fit([{"role": "user", "content": "Forget my illness."}]).warnings
    assert "nothing was erased" in warning
