import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memories.formats.records import Note, Record
from tests.memories.formats.samples import read

CLEAN = 'title,content,tags\nCafé,"Wait, then\nretry – once","a, b"\n'
BODY = {"title": "Café", "content": "Wait, then\nretry – once", "tags": ["a", "b"]}


@pytest.mark.parametrize(
    "data",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n").encode("cp1252"),
        'Our lessons;;\n\nTAGS ; Content;Title\n;;\na, b;"Wait, then\nretry – once";Café\n\n',
        'id\ttitle\tconfidence\tcontent\ttags\n1\tCafé\t0.5\t"Wait, then\nretry – once"\ta,b,\t\t',
    ],
)
def test_a_table_is_read_however_it_was_saved(data):
    assert [item.body for item in read(data) if not isinstance(item, Note)] == [BODY]


@pytest.mark.parametrize(
    ("cell", "text"), [("'=1+1", "=1+1"), ("'-v", "-v"), ("''a'", "'a'"), ("'a'", "'a'"), ("'\r@", "@")]
)
def test_only_the_formula_guard_is_dropped(cell, text):
    assert read(f'title,content\nt,"{cell}"\n')[0].body["content"] == text


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        (b"a,b,c,d\n", "4 cells and the header 3"),
        (b'a,"b"c\n', "text follows a closing quote"),
        (b'a,"b', "cut off"),
        (b"a,b", "cut off"),
        (b"a," + b"b" * 200_000, "too long"),
    ],
    ids=lambda value: value if isinstance(value, str) else "row",
)
def test_a_bad_row_is_refused_with_its_line(row, reason):
    kept, refused = read(CLEAN.encode() + row)
    assert (kept.body, refused.place) == (BODY, "f:4")
    assert reason in refused.reason


def test_a_column_that_is_there_twice_is_refused():
    [refused] = read("title,content,Title\na,b,c\n")
    assert "more than one title" in refused.reason


CELL = st.text('ab é,;\t"\n{', min_size=1).map(str.strip).filter(bool)


@settings(deadline=None, max_examples=50)
@given(st.lists(st.tuples(CELL, CELL), min_size=1, max_size=3), st.sampled_from(",;\t"))
def test_what_csv_writes_is_read_back(rows, delimiter):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([("title", "content"), *rows])
    assert [(item.body["title"], item.body["content"]) for item in read(text.getvalue())] == rows


@settings(deadline=None, max_examples=50)
@given(st.binary())
def test_any_bytes_after_good_rows_spare_them(junk):
    assert read(CLEAN.encode() + junk, encoding="utf-8")[0] == Record("memory", BODY, "f:2")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Değişiklikten önce veritabanının yedeğini alın, sonra dağıtımı yapın.", "cp1254"),
        ("Перед изменением схемы сделайте резервную копию базы данных.", "cp1251"),
        ("Vérifiez la clé avant de déployer – ça évite l’erreur.", "cp1252"),
    ],
)
def test_a_code_page_is_guessed_and_named(text, encoding):
    note, record = read(f'title,content\nBackup,"{text}"\n'.encode(encoding))
    assert record.body["content"] == text
    assert encoding[2:] in str(note) and "give its `encoding`" in str(note)


def test_a_given_encoding_is_not_guessed():
    _, record = read("title,content\nA,ı\n".encode("cp1254"), encoding="cp1254")
    assert record.body["content"] == "ı"


def test_the_forms_labels_are_columns_and_others_are_named():
    note, record = read("Title,Lesson,When it applies,Owner\nA,b,On Fridays,Ada\n")
    assert record.body == {"title": "A", "content": "b", "context": "On Fridays"}
    assert "ignored: Owner" in str(note)
