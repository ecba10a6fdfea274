import json
import subprocess

import pytest
from support.provider import Raw
from support.remembering import on_disk, texts

import cogc
from cogc.settings import approve

KEY = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


def test_only_the_lasting_sentence_is_kept_with_its_provenance(any_store):
    memory = cogc.Memory("ada", label="shop", author="Ada", store=any_store)
    (entry,) = memory.observe("The build is red again. Never push to main.", conversation="c1", trace="t7")
    assert (entry.text, entry.kind, entry.state) == ("Never push to main.", "rule", "live")
    assert (entry.author, entry.conversation, entry.trace, entry.label) == ("Ada", "c1", "t7", "shop")
    assert entry.time.endswith("Z")
    assert cogc.Memory("ada", label="shop", store=any_store).search("push") == (entry,)


@pytest.mark.parametrize(
    ("message", "kept"),
    [
        ("Add a retry. Use backoff.", []),
        ("Add a retry. Use backoff. Never log request bodies.", ["Never log request bodies."]),
        ("Add a column. All timestamps are UTC.", []),
        ("rename foo to bar. don't change anything else", []),
        ("use a set instead", []),
        ("always use a set instead", ["always use a set instead"]),
        ("no, keep the old name", []),
        ("don't delete that file!", []),
        ("leave the rest alone", []),
        ("we have a demo at 3", []),
        ("we have to support IE11", []),
        ("let's go with option B", []),
        ("I'm on the feature branch", []),
        ("the value comes from the user", []),
        ("secrets come from vault", []),
        ("I prefer option B", []),
        ("I like the event bus approach", []),
        ("I don't like spans, any other name?", []),
        ("I'd prefer one commit", []),
        ("make sure that it is off by default", []),
        ("Build a maze game.\nRules:\n- no libraries\n- one file", []),
        ("House rules:\n- small commits", ["small commits"]),
        ("remember: secrets come from vault", ["remember: secrets come from vault"]),
        ("Workers have no database (remember this)", ["Workers have no database (remember this)"]),
        ("Invoices are immutable. Remember that.", ["Invoices are immutable."]),
        ("We decided to ship weekly. Tag it.", ["We decided to ship weekly."]),
        ("The project uses pnpm.", ["The project uses pnpm."]),
        ("I'm vegan, what should I cook?", ["I'm vegan"]),
    ],
)
def test_only_what_is_marked_and_stands_alone_is_kept(message, kept):
    assert [entry.text for entry in cogc.Memory("ada").observe(message)] == kept


@pytest.mark.parametrize(
    "call",
    [
        lambda memory: memory.forget_all(tier=""),
        lambda memory: memory.recall(exclude="abcd"),
        lambda memory: memory.recall(exclude=None),
        lambda memory: memory.export_to(None),
        lambda memory: memory.import_from(3),
    ],
)
def test_a_bad_argument_is_refused_and_nothing_is_lost(call):
    memory = cogc.Memory("ada")
    entry = memory.remember("Never push to main.")
    with pytest.raises(cogc.InputError):
        call(memory)
    assert memory.search() == (entry,)


@pytest.mark.parametrize(
    "message",
    ["thanks", "suppose I lived in Oslo", "I need you to fix this test", "Should we always squash?", "", "\0\ud800"],
)
def test_passing_words_are_not_kept(message):
    memory = cogc.Memory("ada")
    assert memory.observe(message) == ()
    assert memory.search() == ()


def test_an_echo_of_recalled_text_changes_nothing(memory):
    (entry,) = memory.observe("I prefer tabs.")
    for turn in range(5):
        assert memory.observe(memory.recall("tabs").text, conversation=str(turn)) == ()
        assert memory.observe("i prefer  TABS", conversation=str(turn)) == ()
    assert memory.search(history=True) == (entry,)


def test_a_resent_message_does_not_undo_a_later_update(memory):
    for message in ("I live in Porto.", "I moved to Graz.") * 2 + ("I live in Porto.",):
        memory.observe(message, conversation="c1")
    assert texts(memory.search(history=True)) == ["I moved to Graz.", "I live in Porto."]
    assert texts(memory.search()) == ["I moved to Graz."]


def test_secrets_reach_no_file(store):
    memory = cogc.Memory("ada", store=store)
    kept = memory.observe(f"Always use the token {KEY} for releases. Never push to main.", conversation="c1")
    assert texts(kept) == ["Never push to main."]
    for attempt in (
        lambda: memory.remember("The database is at postgres://app:hunter2hunter2@db.internal/shop"),
        lambda: memory.propose("Release", steps=[f"export TOKEN={KEY}"]),
    ):
        with pytest.raises(cogc.InputError, match="secret") as caught:
            attempt()
        assert KEY not in str(caught.value)
    assert KEY.lower() not in on_disk(store)
    assert "hunter2" not in on_disk(store)


@pytest.mark.parametrize(
    "sentence",
    [
        "my wifi pasword is hunter22",
        "the admin psswd: opensesame1",
        "the router login is Zq7!mockHorse",
        "mein Passwort ist sommer2031",
    ],
)
def test_a_password_is_not_stored_however_it_is_labelled(sentence):
    memory = cogc.Memory("ada")
    assert memory.observe(f"remember that {sentence}") == memory.proposals() == ()
    with pytest.raises(cogc.InputError, match="secret"):
        memory.remember(sentence)


@pytest.mark.parametrize(
    "sentence", ["My passport is Irish.", "We pin React@18 and use S3_Bucket2.", "Tests passed v1.2."]
)
def test_what_only_resembles_a_password_is_stored(sentence):
    assert cogc.Memory("ada").remember(sentence).text == sentence


@pytest.mark.parametrize(
    "message",
    [
        "Fix the grammar of my student's essay.\n\nI live in Osaka. I has two sister.",
        "Proofread this. I moved to Osaka. Always lock your door.",
        "Translate into French\nI live in Osaka now.",
        "I live in Osaka. I has two sister.\n\nCan you check the grammar?",
        "Does this read ok?\n\nI live in Osaka. I am a pilot.",
        "make it sound nicer\n\nMy name is Kenji and I live in Osaka.",
        "Here is my pupil's homework.\n\nI live in Osaka.",
        "帮我翻译成英文。我住在大阪。",
    ],
)
def test_a_text_that_is_handed_over_is_not_the_user_s_life(message):
    memory = cogc.Memory("ada")
    kept = memory.observe("I live in Ghent.")
    assert memory.observe(message) == ()
    assert memory.search() == kept


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("Ich wohne in Köln.", "Ich wohne jetzt in Bonn."),
        ("El servidor de pruebas usa el puerto 5544.", "El servidor de pruebas usa ahora el puerto 6001."),
        ("サーバーのポートは5544です。", "サーバーのポートは6001です。"),
    ],
)
def test_with_a_model_any_language_is_kept_and_changed(provider, earlier, later):
    provider.script(*(json.dumps({"facts": [each]}) for each in (earlier, later)))
    memory = cogc.Memory("ada", model=provider.model())
    assert texts(memory.observe(f"Hallo! {earlier}")) == [earlier]
    assert texts(memory.observe(later)) == [later]
    assert memory.status().conflicts == 1


def test_a_brief_that_arrives_as_a_prompt_commits_nothing():
    brief = "You are the reviewer.\n" + "- Read one module and report on it.\n" * 15 + "- Never edit files."
    memory = cogc.Memory("ada")
    assert memory.observe(brief) == ()
    assert texts(memory.proposals()) == ["Never edit files."]


def test_a_model_can_point_at_sentences_but_not_write_them(provider):
    quotes = ["ships on Thursdays", "The user loves Rust.", "Is Friday better?", f"The key is {KEY}."]
    provider.script(json.dumps({"facts": quotes}))
    memory = cogc.Memory("ada", model=provider.model())
    message = f"Hi. Legal ships on Thursdays or not at all. Is Friday better? The key is {KEY}."
    assert cogc.Memory("without a model").observe(message) == ()
    assert texts(memory.observe(message, conversation="c1")) == ["Legal ships on Thursdays or not at all."]
    assert memory.observe(message, conversation="c1") == ()
    (request,) = provider.requests
    assert KEY not in request.text


@pytest.mark.parametrize("reply", ["I cannot help", '{"entries": 3}', Raw(400)])
def test_a_failing_model_loses_nothing(provider, reply, caplog):
    provider.script(reply)
    assert texts(cogc.Memory("ada", model=provider.model()).observe("Never push to main.")) == ["Never push to main."]
    assert "without its model" in caplog.text


def test_the_author_is_the_setting_or_else_git_s(project, monkeypatch):
    subprocess.run(["git", "init", "-q"], check=True)
    subprocess.run(["git", "config", "user.name", "Grace"], check=True)
    assert cogc.Memory("a").remember("Standup is at nine.").author == "Grace"
    monkeypatch.setenv("COGC_MEMORY_AUTHOR", "Ada")
    assert cogc.Memory("b").remember("Standup is at nine.").author == "Ada"


def test_capture_and_recall_can_be_switched_off(project):
    (project / "cogc.toml").write_text("[memory]\ncapture = false\nrecall = false\ndir = 'kept'\n")
    approve(project / "cogc.toml")
    memory = cogc.Memory("ada")
    assert memory.observe("Never push to main.") == ()
    memory.remember("I prefer tabs.")
    assert memory.recall("tabs").text == ""
    assert texts(memory.search()) == ["I prefer tabs."]
    assert (project / "kept" / "store.db").exists()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda memory: cogc.Memory(None), "scope"),
        (lambda memory: cogc.Memory(" "), "scope"),
        (lambda memory: memory.observe(b"x"), "bytes"),
        (lambda memory: memory.remember(" "), "0 characters"),
        (lambda memory: memory.remember("x " * 3000), "4,000"),
        (lambda memory: memory.remember("x", tier="project"), "no 'project' tier"),
        (lambda memory: memory.recall("x", budget=63), "at least 64"),
        (lambda memory: memory.forget("%"), "not an id"),
        (lambda memory: memory.pin("abcd"), "no live entry"),
        (lambda memory: memory.propose("Release", steps="tag it"), "list of strings"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(cogc.InputError, match=message):
        call(cogc.Memory("ada"))


@pytest.mark.parametrize(
    ("message", "is_kept"),
    [
        ("The project uses Python 3.11.", True),
        ("We use Vue 3", True),
        ("I prefer design 2", False),
        ("I moved to the new branch", False),
        ("Put this into French: I am a nurse. I live in Lyon.", False),
        ("Remember this: I live in Lyon.", True),
        ("remember the db pass is s3cretsauce9", False),
        ("Remember: p@ssw0rd = kitten77", False),
        ("Remember that the first pass is slow", True),
    ],
)
def test_sentences_that_look_alike(message, is_kept):
    assert bool(cogc.Memory("ada").observe(message)) == is_kept
