import csv
import io

import pytest
from support.formats import assert_lines_restore, shrunk, table


def markdown(text):
    header, *rows = (f"| {line.replace(',', ' | ')} |\n" for line in text.splitlines())
    return header + "|---|---|---|--:|\n" + "".join(rows)


def aligned(text):
    return "".join("".join(f"{cell:12}" for cell in line.upper().split(",")) + "\n" for line in text.splitlines())


FORMS = {
    **{name: table(separator) for name, separator in {"csv": ",", "tsv": "\t", "semi": ";", "bars": "|"}.items()},
    "spaced": table(", "),
    "markdown": markdown(table()),
    "aligned": aligned(table()),
    "spreadsheet": "\ufeffOrders, by id\r\n\r\n" + table(";").replace("\n", "\r\n"),
}


@pytest.mark.parametrize("form", FORMS)
def test_header_and_the_whole_rows_that_stand_out(form):
    text = FORMS[form]
    excerpt = shrunk(text, 260, "order 1217")
    for sign in ("buyer", "1000", "failed", "91000", "1217", "1299"):
        assert next(line for line in text.split("\n") if sign in line.lower()) in excerpt.text
    assert "300 rows" in excerpt.text
    assert_lines_restore(text, excerpt)


def test_a_row_with_quoted_line_ends_stays_whole():
    rows = [["id", "note"], *([str(n), f'Dear {n},\n"thanks"\nyours'] for n in range(200))]
    written = io.StringIO()
    csv.writer(written).writerows(rows)
    shown = list(csv.reader(io.StringIO(shrunk(written.getvalue(), 200, "77").text)))
    assert rows[78] in shown
    assert all(row in rows or row[0].startswith("[") for row in shown)


def test_a_stray_quote_swallows_no_rows():
    text = table("\t").replace("1050\tcedar", '1050\t"cedar')
    assert "1100\tfir\tfailed" in shrunk(text, 200).text


def test_a_stray_quote_leaves_the_quoted_rows_after_it_whole():
    rows = "".join(f'{n},"Dear {n},\nthanks"\n' for n in range(200))
    text = "id,note\n" + rows.replace('20,"Dear 20,\nthanks"', '20,"Dear', 1)
    assert '150,"Dear 150,\nthanks"' in shrunk(text, 200, "150").text


def test_a_file_without_a_header_is_a_table_by_its_name():
    assert "rows in a table" in shrunk(table().partition("\n")[2], 200, path="orders.csv").text


def test_rows_that_end_in_a_carriage_return_alone():
    assert "1100,fir,failed,270" in shrunk(table().replace("\n", "\r"), 200).text


def test_columns_one_space_apart_keep_their_header_and_outlier():
    rows = [f"dev     {n + 100}  {91.5 if n == 70 else n % 9 / 10}  0.1 sleep {n} s\n" for n in range(200)]
    shown = shrunk("USER    PID %CPU  MEM COMMAND\n" + "".join(rows), 200).text
    assert shown.startswith("USER ")
    assert rows[70] in shown


def test_an_error_is_found_in_any_batch_of_a_very_long_table():
    text = "id,state\n" + "".join(f"{n},{'failed' if n == 21_000 else 'done'}\n" for n in range(22_000))
    assert "\n21000,failed\n" in shrunk(text, 100).text


@pytest.mark.parametrize(
    ("usual", "odd"), [("{},5", "9.000,5"), ("${}.50", "$9,000.50"), ("{} kg", "9000 kg"), ("{}", "9000")]
)
def test_an_outlier_is_found_in_a_column_as_people_type_it(usual, odd):
    cells = ["n/a" if n == 2 else odd if n == 53 else usual.format(10 + n) for n in range(80)]
    text = "id;amount\n" + "".join(f"{n};{cell}\n" for n, cell in enumerate(cells))
    assert f"53;{odd}" in shrunk(text, 110).text


def test_a_cell_of_many_lines_is_one_row():
    cells = ["a, b, c\n" * 700 if n == 60 else "hi" for n in range(100)]
    text = "id,name,body\n" + "".join(f'{n},x{n},"{cell}"\n' for n, cell in enumerate(cells))
    assert "of 100 rows" in shrunk(text, 100).text


def test_no_count_of_states_leaves_rows_out():
    text = "id,name,status\n" + "".join(f"{n},x{n},{('ok', 'late')[n % 2] if n < 150 else ''}\n" for n in range(300))
    assert "rows by status" not in shrunk(text, 100).text


def test_a_row_of_a_second_table_comes_with_its_own_header():
    text = "NAME      READY   STATUS    AGE\n" + "".join(f"pod/w{n:03}  1/1     Running   5d\n" for n in range(60))
    text += "\nNAME      READY   CURRENT   AGE\n" + "".join(f"set/d{n:03}  3/3     3         5d\n" for n in range(30))
    shown = shrunk(text, 130, "d014").text
    assert shown.index("CURRENT   AGE") < shown.index("set/d014") and "rows by" not in shown


def test_blank_lines_in_a_table_of_words_start_no_other_table():
    text = "name,city,status\n\n" + "Ann,Rome,ok\n\n" * 150 + "Bob,Oslo,failed\n\n" + "Cy,Graz,ok\n\n" * 49
    shown = shrunk(text, 130).text
    assert "ok (199), failed (1)" in shown and "200 rows" in shown
