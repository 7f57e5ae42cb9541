"""A map as people and spreadsheets save it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from testbeam.catalogue import find_search, list_searches
from testbeam.catalogue.maps import read_map
from testbeam.catalogue.search import OfficialMap
from testbeam.errors import UserError


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    search = find_search("CMS-SUS-16-033").model_copy(update={"folder": tmp_path_factory.mktemp("search")})
    (search.folder / "maps").mkdir()

    def run(text, kind="limits"):
        (search.folder / "maps" / f"T1_{kind}.csv").write_text(text)
        return read_map(search, OfficialMap(model="T1", kind=kind, source="a test"))

    return run


@pytest.mark.parametrize(
    "text",
    [
        "# a source\npoint,observed_fb\nT1_600_0.5,1234.5\nT1_800_0\n",
        "Limits, 13 TeV\n\nPoint;Observed (fb);\nT1_600_0.5;1234,5;\n;;\nT1_800_0;;\n",
        'observed_fb\tnote\tpoint\n1234.5\t"a, b"\tT1_600_0.5\nNaN\t\tT1_800_0\n',
    ],
)
def test_forms_of_one_map(read, text):
    assert read(text) == {"T1_600_0.5": {"observed_fb": 1234.5}, "T1_800_0": {"observed_fb": None}}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header"),
        ("point,observed_fb\n", "no points"),
        ("point,observed_pb\nT1_600_0,1\n", "needs the column observed_fb"),
        ("point,observed_fb,observed_fb\nT1_600_0,1,2\n", "two columns"),
        ("point,observed_fb\nT1_600_0,1\nTotal,1\n", "line 3: 'Total' is not a point"),
        ("point,observed_fb\nT1_600_0,1\nT1_600_0,2\n", "stands twice"),
        ("point,observed_fb,\nT1_600_0,1,5\n", "decimal one"),
        ("point;observed_fb\nT1_600_0;1,234\n", "thousands"),
        ("point,observed_fb\nT1_600_0,-1\n", "not negative"),
    ],
)
def test_a_fault_is_named(read, text, message):
    with pytest.raises(UserError, match=message):
        read(text)


@given(st.lists(st.none() | st.floats(0, 1), min_size=2, max_size=2), st.sampled_from(",;\t"))
def test_efficiencies_come_back_as_written(read, values, separator):
    rows = [["point", "SR-A", "SR/1"], ["T1_600_0", *("" if each is None else repr(each) for each in values)]]
    found = read("\n".join(map(separator.join, rows)), "efficiencies")
    assert found == {"T1_600_0": dict(zip(rows[0][1:], values, strict=True))}


def test_every_built_in_map_opens():
    assert min(len(read_map(search, each)) for search in list_searches() for each in search.maps) >= 10
