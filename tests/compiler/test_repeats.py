import pytest

import cogc


def compiled(*texts, task):
    return cogc.compile(list(texts), task=task)


def test_identical_text_is_kept_once_with_all_ids_and_the_strongest_class():
    text = "Keep the audit log."
    package = compiled(
        {"id": "a", "text": text, "kind": "noise"}, {"id": "b", "text": text, "criticality": "c0"}, task="x"
    )
    assert package.text.count(text) == 1
    assert [(fact.criticality, set(fact.source_refs)) for fact in package.immutable] == [("C0", {"a", "b"})]
    assert (package.receipt.source_units, package.receipt.cir_units) == (2, 1)


def test_a_near_duplicate_folds_into_the_fuller_wording():
    fuller = "The nightly deploy failed because the build disk was completely full."
    package = compiled(
        "the nightly deploy failed, because the build disk was full", fuller, task="Why did the deploy fail?"
    )
    assert [(fact.text, fact.source_refs) for fact in package.facts] == [(fuller, ("s2", "s1"))]
    assert package.expandable[0].reason == "repeats another"


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("The cache on the edge servers is safe to clear.", "The cache on the edge servers is not safe to clear."),
        ("Ticket OPS-1 about the cache is closed.", "Ticket OPS-2 about the cache is closed."),
        (
            "Clear the cache on every edge server before a deploy.",
            "Clear the cache on every edge server after a deploy.",
        ),
        ("The cache calls the router.", "The router calls the cache."),
        ("Ana\nShe cleared the cache twice.", "Bo\nShe cleared the cache twice."),
    ],
)
def test_lines_that_differ_in_sense_both_stay(one, other):
    text = compiled(one, other, task="cache").text
    assert one in text
    assert other in text


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("The retry limit is 3.", "The retry limit is 5."),
        ("According to the runbook, the retry limit is 3.", "The config sets the retry limit to 5 for now."),
        ("retry_limit: 3", "retry_limit = 5"),
        ("The retry worker runs on port 8080 today.", "The retry worker runs on port 9090 today."),
        ("The retry queue is durable.", "The retry queue is not durable."),
        ("retry 的超时时间是30秒。", "retry 的超时时间是60秒。"),
    ],
)
def test_different_values_for_one_thing_conflict(one, other):
    package = compiled(one, other, task="How does retry work?")
    assert [{fact.text for fact in sides} for sides in package.conflicts] == [{one, other}]
    assert package.text.partition("CONFLICTS")[2].count("retry") >= 2


@pytest.mark.parametrize(
    "texts",
    [
        ("The staging retry limit is 3.", "The production retry limit is 5."),
        ("Retry ticket OPS-1 is closed.", "Retry ticket OPS-2 is closed."),
        ("The retry delay is 30s.", "The retry delay is 30 seconds."),
        tuple(f"The retry took {n} ms." for n in range(8)),
    ],
)
def test_different_things_and_series_do_not_conflict(texts):
    assert "CONFLICTS" not in compiled(*texts, task="How does retry work?").text


def test_a_fact_that_contradicts_a_constraint_is_shown_against_it():
    rule = {"id": "rule", "kind": "constraint", "text": "The retry limit is 3."}
    constraints, _, conflicts = compiled(rule, "The retry limit is 5.", task="retry").text.partition("CONFLICTS")
    assert "is 3" in constraints
    assert "is 5" not in constraints
    assert "[rule] The retry limit is 3.\n[s2] The retry limit is 5." in conflicts


def test_redundant_text_is_shown_only_if_nothing_else_says_it():
    redundant = {"text": "The cache was cleared.", "criticality": "redundant"}
    assert "[s1]" in compiled(redundant, task="cache").text
    assert "[s1]" not in compiled(redundant, "The cache was cleared by hand on Monday.", task="cache").text


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Alert when the depth of the queue is > 500.", "Alert when the depth of the queue is < 500."),
        (
            "The nightly backup job succeeds on staging hosts.",
            "The nightly backup job rarely succeeds on staging hosts.",
        ),
        ("The billing service is written in C++.", "The billing service is written in C#."),
        ("Review of the billing tables ✅", "Review of the billing tables ❌"),
        ("- [x] Rotate the billing password", "- [ ] Rotate the billing password"),
        ("The migration is safe to run.", "The migration is safe to run?"),
        ("The upload limit is 5 MB for free users.", "The upload limit is 50 MB for paid users."),
        ("In staging, the pool size is 5.", "In production, the pool size is 50."),
        ("The cache size is 1.0 GB.", "The cache size is 1 GB."),
        ("The retry limit is three.", "The retry limit is 3."),
        ("The launch is on March 3.", "The launch is on 3 March."),
        ("Fixed the crash in parser.py.", "Fixed the crash in lexer.py."),
    ],
)
def test_sentences_that_neither_repeat_nor_contradict_both_stand(one, other):
    package = compiled(one, other, task=one)
    assert ([fact.text for fact in package.facts], package.conflicts) == ([one, other], ())


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("The launch is on March 3.", "The launch is on April 5."),
        ("Backups run on Monday.", "Backups run on Friday."),
        ("The retry limit is three.", "The retry limit is 5."),
        ("Debug mode is enabled in production.", "Debug mode is disabled in production."),
        ("The pool size is 5.", "In production, the pool size is 50."),
    ],
)
def test_values_in_words_conflict_as_exact_values_do(one, other):
    assert [[side.text for side in sides] for sides in compiled(one, other, task=one).conflicts] == [[one, other]]


def test_a_repeat_of_protected_text_is_reported_as_one():
    package = compiled({"text": "Stop if tests fail.", "kind": "constraint"}, "Stop if the tests fail.", task="tests")
    assert [each.reason for each in package.expandable] == ["repeats another"]
    assert (package.receipt.source_units, package.receipt.cir_units) == (2, 1)


def files(**texts):
    paths = {name.replace("__", "/").replace("_", "."): text for name, text in texts.items()}
    return [{"id": path, "text": text, "metadata": {"path": path}} for path, text in paths.items()]


@pytest.mark.parametrize(
    "sources",
    [
        files(a_md="# Editor plugin\n\n- Default port: 80\n", b_md="# Command line\n\n- Default port: 90\n"),
        files(a_md="# Redis setup\n\nThe default port is 6379.\n", b_md="# MySQL setup\n\nThe default port is 3306.\n"),
        files(shop__notes_txt="The default port is 80.", mail__notes_txt="The default port is 25."),
        files(shop_yaml="default_port: 80\n", mail_yaml="default_port: 25\n"),
    ],
)
def test_documents_about_different_things_do_not_conflict(sources):
    package = compiled(*sources, task="default port")
    assert package.conflicts == ()
    assert all(source["text"].strip().splitlines()[-1] in package.text for source in sources)


@pytest.mark.parametrize(
    "sources",
    [
        files(a_md="# Port policy\n\nThe default port is 80.\n", b_md="# Port notes\n\nThe default port is 90.\n"),
        files(docs__a_md="# Shop\n\nThe default port is 80.\n", notes_txt="The default port is 90."),
    ],
)
def test_documents_about_one_thing_conflict(sources):
    assert len(compiled(*sources, task="default port").conflicts) == 1


def test_many_sentences_of_one_template_are_each_shown_once():
    said = [f"The backup of volume {n} takes {n + 100} minutes to finish." for n in range(30)]
    sources = [" ".join([opening, *said]) for opening in ("Alpha is here.", "Beta is there.")]
    text = cogc.compile(sources, task="How long does the backup take?", budget=3000).text
    assert [text.count(each) for each in said] == [1] * len(said)


def test_a_sentence_that_is_shown_once_names_the_other_source_that_has_it():
    said = "The patient is allergic to penicillin."
    sources = [{"id": "ward:1", "text": f"Good day. {said}"}, {"id": "ward:2", "text": f"Hello all. {said}"}]
    package = compiled(*sources, task="Who is allergic to penicillin?")
    assert package.fidelity.passed and package.text.count(said) == 1
    assert f"{said} [cogc: also in ward:2]" in package.text
    assert said in [fact.text for fact in package.facts]


def test_a_record_keeps_a_field_that_another_record_has_too():
    files = [{"id": f"{name}.yaml", "text": f"name: {name}\nreplica_count: 3\nimage: shop/web\n"} for name in "ab"]
    assert compiled(*files, task="Compare the replica count").text.count("replica_count: 3") == 2


@pytest.mark.parametrize(("second", "disagree"), [("A-1018", False), ("A-1017", True)])
def test_the_same_field_of_two_records_is_no_disagreement(second, disagree):
    records = ["Invoice: A-1017\nCustomer: Acme\nTotal: 120 EUR", f"Invoice: {second}\nCustomer: Acme\nTotal: 340 EUR"]
    text = cogc.compile(records, task="What is the total for Acme?", budget=300).text
    assert ("These sources disagree" in text) == disagree and "120 EUR" in text and "340 EUR" in text


def test_two_chats_are_not_taken_for_two_records():
    chats = [
        f"user: {greeting}\nassistant: Hello.\nuser: The API timeout is {seconds} seconds.\nassistant: Noted."
        for greeting, seconds in (("hi there", 30), ("good morning", 60))
    ]
    assert "These sources disagree" in compiled(*chats, task="What is the API timeout?").text


def test_a_message_that_is_sent_again_and_again_does_not_crowd_out_the_others():
    texts = [*["disk full on db-1"] * 300, "The disk was cleaned on db-2 and has 40 GB free."]
    text = cogc.compile(
        [{"kind": "message", "text": text} for text in texts], task="Is the disk full?", budget=250
    ).text
    assert text.count("disk full on db-1") == 1 and "40 GB free" in text
