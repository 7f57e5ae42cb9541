"""A resource that is one file of a published archive."""

import io
import tarfile
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from testbeam.catalogue import find_search
from testbeam.catalogue.resources import find_resource
from testbeam.catalogue.search import Resource
from testbeam.errors import UserError


@pytest.fixture
def fetch(tmp_path, monkeypatch):
    monkeypatch.setenv("TESTBEAM_CACHE", str(tmp_path / "cache"))
    with tarfile.open(tmp_path / "all.tar.gz", "w:gz") as archive:
        for name in ("A", "B"):
            entry = tarfile.TarInfo(f"./Region{name}/BkgOnly.json")
            entry.size = 1
            archive.addfile(entry, io.BytesIO(name.encode()))
    (tmp_path / "page.html").write_text("<html>" * 200)

    def run(file, member):
        resource = Resource(url=f"http://127.0.0.1:{server.server_port}/{file}", member=member)
        search = find_search("CMS-SUS-16-046").model_copy(update={"resources": {"wanted.json": resource}})
        return find_resource(search, "wanted.json")

    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield run
        server.shutdown()


def test_the_member_is_unpacked_and_kept(fetch):
    assert fetch("all.tar.gz", "RegionB/BkgOnly.json").read_text() == "B"
    assert fetch("gone", "RegionB/BkgOnly.json").read_text() == "B"


def test_a_missing_member_is_named(fetch):
    with pytest.raises(UserError, match="holds no RegionC"):
        fetch("all.tar.gz", "RegionC/BkgOnly.json")


def test_a_web_page_is_refused_and_not_kept(fetch, tmp_path):
    with pytest.raises(UserError, match="no whole tar archive"):
        fetch("page.html", "RegionA/BkgOnly.json")
    assert not any(path.is_file() for path in (tmp_path / "cache").rglob("*"))
