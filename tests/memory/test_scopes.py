import shutil
import subprocess

import pytest
from support.remembering import on_disk, texts

import cogc
from cogc.settings import approve


def test_scopes_and_tenants_never_see_each_other(any_store):
    entry = cogc.Memory("ada", store=any_store).remember("I live in Graz.")
    for other in (cogc.Memory("bob", store=any_store), cogc.Memory("ada", store=any_store.scoped("other"))):
        assert (other.recall("Graz").text, other.search("Graz"), other.search(), other.forget_all()) == ("", (), (), 0)
        with pytest.raises(cogc.InputError):
            other.forget(entry.id)
    assert cogc.Memory("ada", store=any_store).search() == (entry,)


def test_a_memory_reads_the_tiers_around_its_own():
    def seen(**place):
        return sorted(texts(cogc.Memory("ada", **place).search()))

    cogc.Memory("ada", label="shop").observe("Never push to main. In all my projects, always sign commits.")
    cogc.Memory("ada", label="shop", worker="w1").remember("Shard 3 is mine.")
    assert seen() == seen(label="blog") == ["In all my projects, always sign commits."]
    assert seen(label="shop") == seen(label="shop", worker="w2") == [*seen(), "Never push to main."]
    assert seen(label="shop", worker="w1") == [*seen(label="shop"), "Shard 3 is mine."]
    assert "- Never push to main. (this project)" in cogc.Memory("ada", label="shop").recall().text


def test_two_folders_of_one_name_stay_apart(project):
    for parent in ("work", "play"):
        (project / parent / "api" / ".git").mkdir(parents=True)
    cogc.Memory.for_project("work/api").observe("I prefer tabs.")
    (project / "work/api/src").mkdir()
    assert texts(cogc.Memory.for_project("work/api/src").search()) == ["I prefer tabs."]
    assert cogc.Memory.for_project("play/api").search() == ()


def test_a_git_worktree_shares_its_project_s_memory():
    git = ["git", "-c", "user.name=Ada", "-c", "user.email=ada@example.com"]
    for arguments in ("init -q", "commit -q --allow-empty -m start", "worktree add -q ../branch"):
        subprocess.run([*git, *arguments.split()], check=True)
    assert cogc.Memory.for_project("../branch").tier == cogc.Memory.for_project().tier
    # A folder that only claims to be that worktree is a project of its own.
    shutil.copytree("../branch", "../download")
    assert cogc.Memory.for_project("../download").tier != cogc.Memory.for_project().tier


def test_repos_names_the_projects_and_the_first_is_written_to(project):
    cogc.Memory("local", label="library").remember("I like tea.")
    (project / "cogc.toml").write_text('[memory]\nrepos = ["shop", "library"]\n')
    approve(project / "cogc.toml")
    memory = cogc.Memory.for_project()
    assert memory.remember("I like coffee.").label == "shop"
    assert len(memory.search()) == 2


def test_forgetting_a_scope_erases_all_of_it_and_a_resend_brings_nothing_back(store):
    ada, bob = (cogc.Memory(name, label="shop", author="", store=store) for name in ("ada", "bob"))
    messages = [f"Never edit the file zebra_{n}.py." for n in range(250)]
    for message in messages:
        ada.observe(message, conversation="old")
    for n in range(5):
        bob.observe(f"Never edit the file okapi_{n}.py.")
    assert cogc.Memory("ada", store=store).forget_all() == 250
    assert "zebra" not in on_disk(store)
    assert not any(ada.observe(message, conversation=name) for message in messages[::10] for name in ("old", "new", ""))
    assert (ada.search("zebra", history=True), ada.status().forgotten, len(bob.search())) == ((), 250, 5)


def test_a_forgotten_entry_returns_only_on_request(store):
    memory = cogc.Memory("ada", store=store, author="Lovelace")
    assert memory.forget(memory.remember("I live in Zanzibar.").id) == 1
    assert not any(word in on_disk(store) for word in ("zanzibar", "lovelace"))
    assert memory.observe("I live in Zanzibar.") == ()
    memory.remember("I live in Zanzibar.")
    assert texts(memory.search("Zanzibar")) == ["I live in Zanzibar."]


def test_a_conversation_does_not_replay_a_forgotten_entry(memory):
    entry = memory.remember("I live in Zanzibar.")
    conversation = cogc.Conversation("c1", memory=memory, store=memory.store)
    history = [{"role": "user", "content": "Where do I live?"}]
    assert "Zanzibar" in str(conversation.fit(history).messages)
    memory.forget(entry.id)
    history += [{"role": "assistant", "content": "Far away."}, {"role": "user", "content": "Where?"}]
    assert "Zanzibar" not in str(conversation.fit(history).messages)
