"""The manual's commands for public data, in the sandbox, against a server on loopback."""

import io
import json
import re
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from testbeam.agents.environment import open_sandbox, provide
from testbeam.agents.protocol import Protocol


def tables():
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("record/Table1.yaml"))
    return content.getvalue()


ANSWERS = {
    "/ping": {},
    "/search": {"results": [{"inspire_id": 77}]},
    "/record/ins77?format=json": {"data_tables": [{"name": "Table 1"}]},
    "/api/records/77": {"metadata": {"files": [{"uri": "root://eospublic.cern.ch//eos/opendata/muons.csv"}]}},
    "/eos/opendata/muons.csv": 91.2,
}


class Archives(BaseHTTPRequestHandler):
    def do_GET(self):
        is_archive = self.path.startswith("/record/ins77?format=yaml")
        answer = next((answer for start, answer in ANSWERS.items() if self.path.startswith(start)), None)
        self.send_response(200 if is_archive or answer is not None else 404)
        self.send_header("Content-Type", "application/x-tar" if is_archive else "application/json")
        self.send_header("Content-Disposition", "attachment; filename=record.tar.gz")
        self.end_headers()
        self.wfile.write(tables() if is_archive else json.dumps(answer).encode())

    def do_HEAD(self):
        self.do_GET()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def url():
    with ThreadingHTTPServer(("127.0.0.1", 0), Archives) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_the_manuals_commands_fetch_tables_and_files(url, tmp_path):
    protocol = Protocol(network=True)
    manual = provide(protocol).manual.partition("## Public data")[2]
    shell, python = (re.search(f"```{kind}\n(.*?)```", manual, re.DOTALL)[1] for kind in ("sh", "python"))
    # The client has no option for another server.
    (tmp_path / "sitecustomize.py").write_text(
        f"import hepdata_cli.api\nhepdata_cli.api.SITE_URL = {url!r}\n"
    )
    python = python.replace("https://opendata.cern.ch", url).replace("RECORD", "77")
    with open_sandbox(protocol, tmp_path) as box:
        done = box.run(
            ["sh", "-ec", shell.replace(" ID ", " 77 ")], env={"PYTHONPATH": "/workspace"}, timeout=120
        )
        assert done.ok, done.text
        assert box.run(["python", "-c", f"import pyhf\n{python}"], timeout=120).text == ""
    assert done.text.split()[0] == "77"
    assert "Table 1" in done.text
    assert (tmp_path / "tables" / "record" / "Table1.yaml").is_file()
    assert (tmp_path / "muons.csv").read_text() == "91.2"


def test_a_closed_network_brings_no_client():
    closed = provide(Protocol())
    assert "hepdata-cli" not in {*closed.versions, *closed.manual.split()}
