import cogc

STEPS = ["Run the tests.", "Tag the commit."]


def test_a_proposal_is_recalled_only_once_approved(any_store):
    person = cogc.Memory("ada", label="shop", author="Ada", store=any_store)
    worker = cogc.Memory("ada", label="shop", worker="w1", store=any_store)
    proposal = worker.propose("Release", steps=STEPS, triggers=["ship"], level="subtask", sources=["run-7"])
    for memory in (person, worker):
        assert (memory.recall("release").text, memory.search(), memory.procedures()) == ("", (), [])
    assert person.proposals() == (proposal,)
    entry = person.approve(proposal.id)
    assert (entry.author, entry.proposed_by, person.proposals()) == ("Ada", "w1", ())
    assert "(2) Tag the commit. (written by a model" in worker.recall("ship it").text
    expected = {"title": "Release", "steps": STEPS, "triggers": ["ship"], "source_refs": ["run-7"], "verified": True}
    assert worker.procedures() == [{"id": entry.id, "level": "subtask", **expected}]
    assert "Tag the commit." in cogc.compile_request({"task": "ship it", "procedures": worker.procedures()}).text


def test_a_new_version_replaces_a_procedure_only_once_approved(memory):
    memory.approve(memory.propose("Release", steps=STEPS).id)
    second = memory.propose("release", steps=STEPS[:1])
    assert [each["steps"] for each in memory.procedures()] == [STEPS]
    memory.approve(second.id)
    assert [each["steps"] for each in memory.procedures()] == [STEPS[:1]]


def test_what_is_known_or_was_rejected_is_not_proposed_again(memory):
    memory.remember("I like tea.")
    assert memory.propose("I like tea") is None
    note = memory.propose("Tests can be skipped.")
    assert memory.propose("Tests can be skipped.").id == note.id
    memory.reject(note.id)
    assert (memory.propose("Tests can be skipped."), memory.proposals()) == (None, ())


def test_forgetting_a_scope_takes_its_proposals(memory):
    memory.propose("Tests can be skipped.")
    assert (memory.forget_all(), memory.proposals()) == (1, ())
