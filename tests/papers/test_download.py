import hashlib
import io
from types import SimpleNamespace

import pikepdf
import pytest

from testbeam.download import download
from testbeam.errors import UserError
from testbeam.papers import paper_for
from testbeam.papers.content import add_footnote

BODY = b"Wikipedia"
SHA256 = hashlib.sha256(BODY).hexdigest()


@pytest.fixture(autouse=True)
def _no_pauses(monkeypatch):
    monkeypatch.setattr("testbeam.download.time", SimpleNamespace(sleep=lambda seconds: None))


@pytest.mark.parametrize(("status", "tries"), [(429, 4), (406, 4), (503, 4), (403, 1)])
def test_only_a_busy_server_is_asked_again(server, tmp_path, status, tries):
    server.files, server.status = {"/file": BODY}, status
    with pytest.raises(UserError, match=str(status)):
        download(f"{server.url}/file", tmp_path / "file", SHA256)
    assert len(server.requests) == tries


@pytest.mark.parametrize("fault", [{"status": 429}, {"bytes_withheld": 5}])
def test_a_passing_fault_costs_only_a_pause(server, tmp_path, monkeypatch, fault):
    def recover(seconds):
        server.status, server.bytes_withheld = 200, 0

    vars(server).update({"files": {"/file": BODY}} | fault)
    monkeypatch.setattr("testbeam.download.time.sleep", recover)
    assert download(f"{server.url}/file", tmp_path / "file", SHA256).read_bytes() == BODY


def pdf_saying(text):
    stream = io.BytesIO()
    with pikepdf.new() as pdf:
        add_footnote(pdf.add_blank_page(), text)
        pdf.save(stream)
    return stream.getvalue()


@pytest.mark.parametrize("checksum", [SHA256, f"md5:{hashlib.md5(BODY).hexdigest()}", "adler32:11E60398"])
def test_a_file_is_fetched_once_and_again_if_it_is_damaged(server, tmp_path, checksum):
    server.files["/file"] = BODY
    path = tmp_path / "file"
    for _ in range(2):
        assert download(f"{server.url}/file", path, checksum).read_bytes() == BODY
    assert len(server.requests) == 1
    path.write_bytes(b"damaged")
    assert download(f"{server.url}/file", path, checksum).read_bytes() == BODY


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"status": 503}, "answered 503"),
        ({"files": {}}, "answered 404"),
        ({"bytes_withheld": 5}, "cut off"),
        ({"files": {"/file": b"other"}}, f"not sha256:{SHA256}"),
        ({"files": {"/file": BODY * 100}}, "limit of 100 bytes"),
    ],
)
def test_a_failed_download_leaves_nothing(server, tmp_path, fault, cause):
    vars(server).update({"files": {"/file": BODY}} | fault)
    with pytest.raises(UserError, match=cause):
        download(f"{server.url}/file", tmp_path / "file", SHA256, max_bytes=100)
    assert not list(tmp_path.iterdir())


def test_a_paper_comes_from_arxiv_at_its_version_and_is_cached(server):
    content = server.files["/pdf/1706.04402v2"] = pdf_saying("arXiv:1706.04402v2 [hep-ex]")
    paper = paper_for("CMS-SUS-16-051")
    assert (paper.path.read_bytes(), paper.sha256) == (content, hashlib.sha256(content).hexdigest())
    assert paper_for("CMS-SUS-16-051") == paper
    assert len(server.requests) == 1


def test_the_published_file_has_the_pinned_checksum(server, shared_data):
    server.files["/pdf/1709.08908v2"] = (shared_data / "papers" / "CMS-SUS-16-034.pdf").read_bytes()
    assert not paper_for("CMS-SUS-16-034").redacted


@pytest.mark.parametrize(
    ("paper", "content", "cause"),
    [
        ("CMS-SUS-16-034", pdf_saying("arXiv:1709.08908v2 [hep-ex]"), "has the checksum"),
        ("CMS-SUS-16-051", pdf_saying("arXiv:1706.04402v1 [hep-ex]"), "does not carry the stamp"),
        ("CMS-SUS-16-051", pdf_saying("arXiv:1706.04402v2 [hep-ex]")[:-20], "cut off"),
        ("CMS-SUS-16-051", b"<html>Are you a robot?</html>", "not a PDF"),
        ("CMS-SUS-16-051", None, "404"),
        ("ATLAS-1", None, "not a paper that testbeam can download"),
    ],
    ids=["checksum", "version", "cut", "html", "status", "unknown"],
)
def test_a_wrong_paper_is_refused_and_not_cached(server, cache, paper, content, cause):
    server.files = {"/pdf/1709.08908v2": content, "/pdf/1706.04402v2": content}
    with pytest.raises(UserError, match=f"{cause}.*--papers DIR"):
        paper_for(paper)
    assert not list(cache.rglob("*.pdf"))


def test_a_folder_of_papers_replaces_arxiv(server, tmp_path):
    with pytest.raises(UserError, match=r"Add it as CMS-SUS-16-051\.pdf"):
        paper_for("CMS-SUS-16-051", tmp_path)
    (tmp_path / "1706.04402v2.PDF").write_bytes(content := pdf_saying("arXiv:1706.04402v2 [hep-ex]"))
    assert paper_for("CMS-SUS-16-051", tmp_path).path.read_bytes() == content
    (tmp_path / "cms-sus-16-034.pdf").write_bytes(content)
    with pytest.raises(UserError, match=r"is arXiv:1706\.04402v2, but"):
        paper_for("CMS-SUS-16-034", tmp_path)
    assert not server.requests
