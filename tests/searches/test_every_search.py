"""What holds for every built-in search."""

import pytest

from testbeam.catalogue import list_searches
from testbeam.catalogue.search import BUILT_IN

# A search with resources would look for them on the network.
SEARCHES = [
    search.id
    for search in list_searches()
    if search.folder.parent == BUILT_IN and not any(each.regions for each in search.resources.values())
]


@pytest.mark.parametrize("search", SEARCHES)
def test_an_empty_event_fails_a_cut_of_every_region(outcome, search):
    assert all(str(fate).startswith("fails ") for fate in outcome(search, 1).values())
