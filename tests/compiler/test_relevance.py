import cogc

TOPICS = ["gardens", "violins", "glaciers", "pottery", "sailing", "beetles", "bridges", "coffee", "chess", "comets"]
FILLER = [
    f"Notes on {topic}\nMany people study {topic} with care. Books on {topic} fill whole shelves." for topic in TOPICS
]


def test_a_large_budget_is_not_padded():
    package = cogc.compile([*FILLER, "The backup runs at 02:00."], task="When do backups run?", budget=4000)
    assert [fact.text for fact in package.facts] == ["The backup runs at 02:00."]


def test_one_long_document_is_not_padded_either():
    sections = [f"## {topic}\n\nMany people study {topic}. Books on {topic} fill shelves.\n" for topic in TOPICS]
    text = cogc.compile(["\n".join(["# Handbook\n", *sections])], task="What about violins?", budget=4000).text
    assert "# Handbook\n[…]\n## violins\n\nMany people study violins." in text
    assert "coffee" not in text


def test_a_long_paragraph_gives_the_match_and_its_neighbours_though_a_log_matches_better():
    prose = " ".join(f"Shelf {n} holds books on {topic}." for n, topic in enumerate([*TOPICS, "backups", *TOPICS]))
    log = "\n".join(f"2026-01-01T00:00:{n:02}Z ERROR backup failed after {n} ms" for n in range(60))
    text = cogc.compile([prose, log], task="What of the backups?", budget=400).text
    assert "books on backups" in text
    assert text.count("Shelf") <= 6


def test_a_second_hop_follows_a_name():
    sources = [*FILLER, "Billing\nThe billing service is owned by Team Heron.", "Team Heron\nIts members sit in Tartu."]
    assert "Tartu" in cogc.compile(sources, task="Where are the owners of billing?", budget=80).text


def test_a_reply_comes_with_the_question_that_it_answers():
    chat = [f"Ana: I like {topic} a lot." for topic in TOPICS]
    chat[4:4] = ["Bo: Which database did you pick?", "Ana: Postgres, in the end."]
    assert "Postgres" in cogc.compile(chat, task="Which database was picked?", budget=70).text


def test_of_equal_matches_the_newer_wins():
    sources = [
        {"text": f"The rollout was led by the {team} team, as had been planned.", "metadata": {"date": date}}
        for team, date in (("blue", "2026-03-01"), ("green", "2026-01-01"))
    ]
    package = cogc.compile([*sources, "Lunch is at noon."], task="Who led the rollout?", budget=55)
    assert [fact.source_refs for fact in package.facts] == [("s1",)]


def test_stems_and_irregular_forms_match():
    package = cogc.compile([*FILLER, "She bought two ladders."], task="What did they buy?")
    assert [fact.text for fact in package.facts] == ["She bought two ladders."]


def test_a_question_about_a_failure_finds_the_error_in_a_log():
    lines = [f"step {n}: compiled module_{n}.o" for n in range(400)]
    lines[250] = "error: undefined symbol zlib_init"
    assert lines[250] in cogc.compile([*FILLER, "\n".join(lines)], task="why does the release fail?", budget=200).text


def test_preferred_sources_need_no_match_and_noise_is_never_shown():
    sources = [
        {"kind": "fact", "text": "It rains."},
        {"kind": "chitchat", "text": "Backups, eh?"},
        "Backups are daily.",
    ]
    assert [fact.text for fact in cogc.compile(sources, task="backups").facts] == ["It rains.", "Backups are daily."]


def test_with_no_task_everything_that_fits_is_shown():
    package = cogc.compile(FILLER)
    assert all(text in package.text for text in FILLER)
    assert package.handle is None


def test_chinese_is_matched_and_counted(count):
    text = "".join(f"第{n}天我们在山里走了很远的路，看到了许多风景。" for n in range(170)) + "我们用缓存加快查询。"
    package = cogc.compile([text], task="为什么要用缓存？", budget=1500)
    assert "我们用缓存加快查询。" in package.text
    assert count(package.text) <= 1500
