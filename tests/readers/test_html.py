import re

import pytest
from support.formats import expanded, html_page, shrunk


def test_main_text_with_its_heading_table_and_link():
    shown = shrunk(html_page(), 330, "how far apart to plant a rowan").text
    assert shown.startswith("Trees\n")
    assert (
        "## Growing rowan\nThe rowan likes damp soil & shade. Plant it 12 metres apart, and water it weekly through "
        "its first summer. See [the rowan guide](https://example.org/rowan).\n| Age | Height |\n| 5 | 11.10 m |\n"
    ) in shown
    assert not re.search("tracker|Small print|Menu oak|<", shown)


def test_what_is_not_shown_is_behind_a_gap():
    excerpt = shrunk(html_page(), 300)
    gaps = re.findall(r"\[… (@\d+-\d+)\]", excerpt.text)
    behind = "".join(expanded(excerpt, excerpt.handle + gap) for gap in gaps)
    for phrase in re.findall(r"Plant it \d+ metres|Growing \w+|Menu \w+|Small print", html_page()):
        assert (phrase in excerpt.text) != (phrase in behind)


def test_markup_that_changes_meaning_leaves_a_mark():
    page = html_page().replace(
        "<h1>", "<p>Now 10<sup>6</sup> seeds for <del>9</del> 7</p><pre>if a &lt; b:\n  sow()</pre><h1>"
    )
    assert "Now 10^6 seeds for ~~ 9 ~~ 7\nif a < b:\n  sow()\n" in shrunk(page, 900).text


def test_a_long_paragraph_is_cut_between_sentences():
    sentences = [f"Seed number {n} wants a cold spell before it will sprout." for n in range(300)]
    shown = shrunk(f"<html><body><p>{' '.join(sentences)}</p></body></html>", 200, "number 171").text
    assert sentences[171] in shown
    assert all(line.startswith("[") or line.endswith("sprout.") for line in shown.splitlines())


def test_a_status_before_the_page_is_kept():
    assert shrunk("HTTP/2 503\n\n" + html_page(), 200).text.startswith("HTTP/2 503\nTrees")


def text_of_page(body):
    return shrunk(f"<html><style>{'p{color:red}' * 400}</style><body>{body}</body></html>", 400).text


def test_a_cell_that_spans_is_written_in_every_place_that_it_covers():
    shown = text_of_page(
        '<table><tr><th rowspan=2>Plan<th colspan="2">Price<tr><th>EU<th>US'
        '<tr><td>Pro<td>a|b<td rowspan="2">40<tr><td>Team<td></table>'
    )
    assert "| Plan | Price | Price |\n| Plan | EU | US |\n| Pro | a\\|b | 40 |\n| Team | | 40 |\n" in shown


def test_a_row_comes_with_every_row_of_labels():
    rows = "".join(f"<tr><td>plan{n}</td><td>{n}</td></tr>" for n in range(300))
    page = f"<html><table><tr><th>Plan</th><th>Price</th></tr><tr><th></th><th>EUR</th></tr>{rows}</table></html>"
    assert shrunk(page, 90, "plan217").text.startswith("| Plan | Price |\n| | EUR |\n")


def test_an_ordered_list_keeps_its_numbers():
    shown = text_of_page(
        '<ol start="4"><li><p>Stop<ol type="a"><li>web<li>db</ol><li value=9>Copy<ul><li>logs</ul><li>Start</ol>'
        "<ol reversed><li>Two</li><li>One</li></ol>"
    )
    assert "4. Stop\n  a. web\n  b. db\n9. Copy\n  - logs\n10. Start\n2. Two\n1. One\n" in shown


def test_tags_that_are_left_out_or_nested_lose_no_column_and_no_mark():
    shown = text_of_page(
        "<table><td>Pro<td><table><td>a<td>b</table><td>40</table><a name=top><del><p>Was 9</p><p>or 8</p></del><li>Now"
    )
    assert "| Pro | | |\n| a | b |\n| | | 40 |\n~~ Was 9 ~~\n~~ or 8 ~~\n- Now\n" in shown


@pytest.mark.parametrize(
    ("body", "shown"),
    [
        ("<p><a href=/a>one <a href=/b>two</a> plain<p>Later", "[one](/a) [two](/b) plain\nLater"),
        ("<h2>A<h2>B</h2>text<h3>C<p>more", "## A\n## B\ntext\n### C\nmore"),
        ("<p>10<sup>6</p><p>Was <del>9</p><p>Now 7", "10^6\nWas ~~ 9 ~~\nNow 7"),
        ("<del>10<sup>6</sup> kg</del> <a href=/m>m<sup>2</sup></a>", "~~ 10^6 kg ~~ [m^2](/m)"),
        ("<pre>10<sup>6</sup><del>9</del><a href=/x>7</a></pre>", "10^6 ~~ 9 ~~ 7"),
        ("<p>Price<del>$9</del><ins>$7</ins>", "Price ~~ $9 ~~ $7"),
        ("<div><a href=/x><table><tr><td>1</a></div><td>2</table>", "| [1](/x) | 2 |"),
        ("<s><ol><li>a</s><li>b</ol>", "1. ~~ a ~~\n2. b"),
        ("<ol><li>Stop</li><ol><li>web</li></ol><li>Start</li></ol>", "1. Stop\n  1. web\n2. Start"),
        ("<div><ol><li>a</div></li><li>b</ol>c</div>", "1. a\n2. b\nc"),
        ("<div><ol><li>a<ul><li>b</div><li>c</ul><li>d</ol><li>e", "1. a\n  - b\n  - c\n2. d\n- e"),
        ("<ul><li>a<ol><li>b</li></li><li>c</ol><li>d</ul>", "- a\n  1. b\n  2. c\n- d"),
        ("<table><td><ol><li>a<td><li>b</table>", "| a | b |"),
        ("<ol><li><table><td>a</table><li><pre>x</pre>y</ol>", "1. | a |\n2.\nx\ny"),
        (f"<table><td colspan=3>{'Tax is extra. ' * 6}</table>", f"| {'Tax is extra. ' * 6}| | |"),
    ],
)
def test_an_element_marks_its_own_text_and_no_other(body, shown):
    assert text_of_page(body).rpartition("\n")[0] == shown
