import gzip

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from testbeam.errors import UserError
from testbeam.formats import csv_table

CLEAN = "Run,pt_1,Label\n7,1.5,s\n8,-0.25,b\n"


def read(folder, content):
    path = folder / "events.csv"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return csv_table.read_table(path, ["Run", "pt_1"], ["Label"], expected="pt_1")


SAVED_AGAIN = {
    "clean": CLEAN,
    "gzip under a plain name": gzip.compress(CLEAN.encode(), mtime=0),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons and decimal commas": "sep=;\n" + CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": 'Run,pt_1,Label\n7,"1,5",s\n8,"-0,25",b\n',
    "title, empty rows, comment": "Events, by run\n,,\nRun,pt_1,Label\n\n7,1.5,s\n,,\n# note\n8,-0.25,b\n\n",
    "case, spaces and a unit": " RUN , Pt 1 (GeV), label\n7, 1.5 , S\n8, −0.25, B \n",
    "index and order": ",Label,pt_1,Run,\n0,s,1.5,7,\n1,b,-2.5E-01,8\n",
    "joined files": "Run,pt_1,Label\n7,1.5,s\nRun,pt_1,Label\n8,-0.25,b",
}


@pytest.mark.parametrize("content", SAVED_AGAIN.values(), ids=SAVED_AGAIN)
def test_files_as_people_save_them_give_the_same_table(tmp_path, content):
    table = read(tmp_path, content)
    assert {name: list(values) for name, values in table.numbers.items()} == {
        "Run": [7, 8],
        "pt_1": [1.5, -0.25],
    }
    assert table.codes["Label"].tolist() == ["s", "b"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no header that names pt_1"),
        ("7,1.5,s\n", "no header"),
        ("Run,pt_1\n", "no rows"),
        ("pt_1,PT1\n1,2\n", "two columns are named pt_1"),
        ("Title\nRun,pt_1\n\n7,1.5 GeV\n", "line 4, pt_1 = '1.5 GeV': is not a number"),
        ("Run,pt_1,Label\n7,1,5,s\n", "line 2: has 4 cells where the header has 3"),
        ("Run,pt_1,Label\n7,1.5,s\n8,1", "line 3: has 2 cells"),
        ('Run,pt_1,note\n7,1.5,"a\n8,2.5,b\n', "Check the quotes"),
        ("Run;pt_1\n7.000;1,5\n", "with a comma .*1,5.* and with a point .*7.000"),
        ("Run;pt_1\n7;1,500\n", "decimals or thousands"),
        (CLEAN.encode("utf-16"), "Save it as 'CSV UTF-8'"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "cut short"),
        ("Run," + "x" * 70_000, "longer than the limit"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_doubtful_file_is_refused_with_its_cause(tmp_path, content, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, content)


def test_one_column_may_have_decimal_commas(tmp_path):
    assert read(tmp_path, "pt_1\n1,5\n2,25\n").numbers["pt_1"].tolist() == [1.5, 2.25]


def test_an_empty_cell_is_nan_and_can_be_refused_by_its_line(tmp_path):
    table = read(tmp_path, "Run,pt_1\n7,1.5\n\n8,\n9,NA\n")
    assert np.isnan(table.numbers["pt_1"]).tolist() == [False, True, True]
    with pytest.raises(UserError, match="line 4: pt_1 is empty"):
        table.require(table.numbers["pt_1"] > 0, "pt_1", "Fill it in.")


def test_the_size_limit_counts_unpacked_bytes(tmp_path, monkeypatch):
    monkeypatch.setattr(csv_table, "MAX_BYTES", 1000)
    with pytest.raises(UserError, match="1,000 bytes"):
        read(tmp_path, gzip.compress(b"Run\n" + b"1\n" * 1000, mtime=0))


@given(st.lists(st.floats(allow_nan=False), min_size=1, max_size=20), st.sampled_from(",;\t|"))
def test_numbers_survive_a_round_trip(tmp_path_factory, values, separator):
    text = f"Run{separator}pt_1\n" + "".join(f"1{separator}{value!r}\n" for value in values)
    assert read(tmp_path_factory.mktemp("csv"), text).numbers["pt_1"].tolist() == values
