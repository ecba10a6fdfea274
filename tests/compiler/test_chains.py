import cogc

SOURCES = [
    "Ines Varga\nInes Varga (born 2 June 1931) is a Hungarian painter and film maker. She has two children.",
    "Harbour Lights\nHarbour Lights is a 1950 film directed by Tom Reel. It was a success in its day.",
    "Otto Lind\nOtto Lind (born 9 March 1902) was a Swedish actor and film maker. He retired to a farm.",
    "The Salt Road (film)\nThe Salt Road is a 1964 drama directed by Ines Varga. It was shot in one winter.",
    "Paul Ferry\nPaul Ferry (born 1 May 1950) is a film director. He was born in Leeds and directed many films.",
    "Night Ferry\nNight Ferry is a 1938 comedy directed by Otto Lind. Critics disliked its ending.",
    "Salt mining\nSalt has been mined for ages. A road often led from the mine to the sea.",
    "Ana Bell\nAna Bell (born 7 July 1977) is a director of short films. Her first film won a prize.",
]
COMPARISON = "Which film has the director who was born first, The Salt Road or Night Ferry?"
CHAINS = ["directed by Ines Varga", "born 2 June 1931"], ["directed by Otto Lind", "born 9 March 1902"]


def compiled(task, budget, **profile):
    return cogc.compile(SOURCES, task=task, budget=budget, profile=cogc.Profile(**profile)).text


def test_both_chains_of_a_comparison_fit_in_little_room_side_by_side_and_in_order():
    text = compiled(COMPARISON, 160)
    places = sorted([text.index(fact) for fact in chain] for chain in CHAINS)
    assert [*places[0], *places[1]] == sorted([*places[0], *places[1]])


def test_the_source_layout_keeps_the_order_that_was_given():
    text = compiled(COMPARISON, 160, layout="source")
    assert text.index("[s1]") < text.index("[s3]") < text.index("[s4]") < text.index("[s6]")


def test_a_chain_is_followed_to_its_third_link():
    towns = [f"{town}\n{town} lies on the river {river}." for town, river in (("Arle", "Vesk"), ("Brod", "Ume"))]
    sources = [*SOURCES[:2], "Otto Lind\nOtto Lind was an actor who grew up in Brod.", *SOURCES[3:], *towns]
    assert "Ume" in cogc.compile(sources, task="Which river passes the home of Night Ferry's maker?", budget=130).text


def test_surroundings_set_how_much_comes_with_a_match():
    shelves = " ".join(
        f"Shelf {letter} holds {'maps' if letter == 'k' else 'novels'}." for letter in "bdefghijklmnopqrs"
    )
    texts = [
        cogc.compile([shelves], task="Find the maps", profile=cogc.Profile(surroundings=level)).text
        for level in ("low", "medium", "high")
    ]
    assert all("holds maps" in text for text in texts)
    assert texts[0].count("Shelf") < texts[1].count("Shelf") < texts[2].count("Shelf")
