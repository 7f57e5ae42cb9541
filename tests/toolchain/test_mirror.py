"""Installing through a site's copy of conda-forge, which is served here on loopback."""

import base64
import hashlib
import io
import json
import tarfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from rattler import Subdir

from testbeam.agents.tools.doctor import Finding
from testbeam.errors import UserError
from testbeam.toolchain.conda import Environment
from testbeam.toolchain.mirror import current_channel


def write_channel(folder, names):
    packages = {}
    for subdir in ("noarch", str(Subdir.current())):
        (folder / subdir).mkdir(parents=True)
        (folder / subdir / "repodata.json").write_text('{"packages": {}}')
    for name in names:
        index = {
            "name": name,
            "version": "1.0",
            "build": "0",
            "build_number": 0,
            "depends": [],
            "subdir": "noarch",
        }
        paths = {"paths": [{"_path": f"{name}.txt", "path_type": "hardlink"}], "paths_version": 1}
        path = folder / "noarch" / f"{name}-1.0-0.tar.bz2"
        with tarfile.open(path, "w:bz2") as archive:
            for member, value in {
                "info/index.json": index,
                "info/paths.json": paths,
                f"{name}.txt": 1,
            }.items():
                entry, content = tarfile.TarInfo(member), json.dumps(value).encode()
                entry.size = len(content)
                archive.addfile(entry, io.BytesIO(content))
        packages[path.name] = index | {"sha256": hashlib.sha256(path.read_bytes()).hexdigest()}
    (folder / "noarch" / "repodata.json").write_text(json.dumps({"packages": packages}))


class BusyAtFirst(SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.headers["Authorization"] != f"Basic {base64.b64encode(b'user:hunter2').decode()}":
            self.send_error(401)
        elif self.path.endswith("first-1.0-0.tar.bz2") and not self.server.was_busy:
            self.server.was_busy = True
            self.send_error(429)
        else:
            super().do_GET()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    monkeypatch.setenv("TESTBEAM_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("testbeam.agents.tools.doctor.toolchain", lambda: Environment("first", ("first",)))
    monkeypatch.setattr(
        "testbeam.agents.tools.doctor._attempt", lambda *_: Finding("sandbox", None, "installed")
    )
    write_channel(tmp_path / "site" / "conda-forge", ["first", "later"])
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(BusyAtFirst, directory=tmp_path / "site")) as server:
        server.was_busy = False
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://user:hunter2@127.0.0.1:{server.server_port}/conda-forge/"
        server.shutdown()


def test_setup_installs_from_the_mirror_and_later_installs_do_too(cli, mirror):
    outcome = cli("setup", "--conda-mirror", mirror)
    assert outcome.code == 0, outcome.stderr
    assert "hunter2" not in outcome.stderr
    assert (Environment("first", ("first",)).prefix / "first.txt").is_file()
    assert (Environment("later", ("later",)).install() / "later.txt").is_file()


def test_a_wrong_mirror_is_named_and_not_remembered(cli, mirror):
    outcome = cli("setup", "--conda-mirror", f"{mirror}absent")
    assert (outcome.code, current_channel()) == (1, "conda-forge")
    assert "/conda-forge/absent" in outcome.stderr
    assert "hunter2" not in outcome.stderr


def test_a_folder_is_a_mirror_and_a_bare_host_is_not(mirror, tmp_path, monkeypatch):
    monkeypatch.setenv("TESTBEAM_CONDA_MIRROR", str(tmp_path / "site" / "conda-forge"))
    assert Environment("later", ("later",)).versions() == {"later": "1.0"}
    monkeypatch.setenv("TESTBEAM_CONDA_MIRROR", "mirror.example/conda-forge")
    with pytest.raises(UserError, match="is no mirror"):
        current_channel()
