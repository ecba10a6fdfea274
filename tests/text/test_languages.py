import pytest

from cogc.compiler.plugins import LEXICAL
from cogc.text.languages import language_of
from cogc.text.sentences import sentences
from cogc.text.stop_words import STOP_WORDS_OF
from cogc.text.words import stems, terms

# A question, the sentence that answers it in other forms of its words, and one that shares only function words.
INFLECTED = {
    "german": ("Wie hoch ist die Miete für das Haus?", "Mieten alter Häuser steigen.", "Das ist für die Katze."),
    "french": ("Où est le cheval de la ferme ?", "Nos chevaux dorment.", "Le chat est de la partie."),
    "spanish": ("¿Cuándo es la reunión de la junta?", "Las reuniones empiezan pronto.", "Es la casa de la abuela."),
    "russian": ("Когда была оплата за квартиру?", "Квартиры оплачены вчера.", "Когда она была за городом."),
    "greek": ("Πού είναι το βιβλίο;", "Διαβάζω βιβλία.", "Το σπίτι είναι εδώ."),
    "arabic": ("أين هو الكتاب؟", "قرأت كِتابها أمس.", "أين هو الآن."),
    "hindi": ("किताब कहाँ है?", "किताबों पर धूल जमी।", "वह कहाँ है।"),
    "turkish": ("Bu kitap nerede ve ne zaman?", "Kitaplar rafta duruyor.", "Bu ne ve nerede."),
    "finnish": ("Missä se talo on?", "Asumme talossa.", "Missä se on."),
}


@pytest.mark.parametrize("name", INFLECTED)
def test_another_form_of_a_word_is_found_and_function_words_are_not(name):
    question, answer, other = INFLECTED[name]
    assert language_of(question, [answer, other]).name == name
    assert LEXICAL.rank(question, [answer, other]) == [1, 0]


@pytest.mark.parametrize("query", ["", "render_to_string bug", "a la carte menu", "Who is Leonardo da Vinci?", "o"])
def test_english_is_assumed_without_evidence(query):
    assert language_of(query, ["The menu is in the hall, and it has not changed."]).name == "english"


def test_every_list_of_function_words_has_a_stemmer():
    assert all(stems(["x"], name) == ["x"] for name in STOP_WORDS_OF)


def test_a_word_is_found_inside_a_khmer_phrase():
    assert LEXICAL.rank("សាលារៀន", ["ខ្ញុំទៅសាលារៀនរាល់ថ្ងៃ", "ខ្ញុំចូលចិត្តបាយ"]) == [1, 0]


def test_the_terms_that_memory_stores_do_not_depend_on_the_language():
    assert terms("Die Häuser running отпусков 缓存层") == ["die", "hauser", "run", "отпусков", "缓存", "存层"]


@pytest.mark.parametrize(
    "parts", [["यह घर है।", "वह पेड़ है।"], ["أين البيت؟", "هو هنا."], ["ฉันชอบกินข้าว " * 15 + "มาก", "เขาไปโรงเรียนทุกวัน"]]
)
def test_sentences_end_as_their_script_ends_them(parts):
    text = "  ".join(parts)
    assert [text[start:end] for start, end in sentences(text)] == parts
