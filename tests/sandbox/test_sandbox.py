import os
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from testbeam.errors import UserError
from testbeam.files import cache_dir
from testbeam.sandbox import IsolationError, Limits, Mount, Sandbox, bubblewrap, python_environment
from testbeam.sandbox.launch import host_is_root
from testbeam.sandbox.layout import PACKAGE


def test_a_python_environment_holds_only_what_was_named():
    probe = "import sys, importlib.util as u; print([bool(u.find_spec(name)) for name in sys.argv[1:]])"
    names = ["packaging", "testbeam.errors", "testbeam.tasks", "pytest", "pip"]
    with Sandbox(mounts=python_environment("/opt/env", ["packaging"], ["__init__.py", "errors.py"])) as box:
        assert (
            box.run(["/opt/env/bin/python", "-c", probe, *names]).text
            == "[True, True, False, False, False]\n"
        )


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"mounts": [Mount(Path("/no/such/folder"))]}, "does not exist"),
        ({"mounts": [Mount(Path("/tmp"))]}, "would cover"),
        ({"workspace": PACKAGE.parent}, "cannot be a workspace"),
    ],
)
def test_a_layout_that_cannot_work_is_refused(arguments, words):
    with pytest.raises(UserError, match=words):
        Sandbox(**arguments)


def fake_bubblewrap(folder, monkeypatch, version):
    program = folder / "bwrap"
    program.write_text(
        f'#!/bin/sh\n[ "$1" = --version ] && echo bubblewrap {version} && exit\n'
        "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1\n"
    )
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
    return program


def test_where_isolation_is_impossible_it_says_why_and_how_to_mend_it(tmp_path, monkeypatch):
    fake_bubblewrap(tmp_path, monkeypatch, "0.9.0")
    monkeypatch.setattr(bubblewrap, "_KERNEL_SETTINGS", tmp_path)
    with pytest.raises(IsolationError, match=r"(?s)uid map: Permission denied.*seccomp=unconfined"):
        Sandbox()
    (tmp_path / "kernel").mkdir()
    (tmp_path / "kernel" / "apparmor_restrict_unprivileged_userns").write_text("1\n")
    with pytest.raises(IsolationError, match=r"sysctl kernel\.apparmor_restrict_unprivileged_userns=0"):
        Sandbox()


def test_an_old_system_bubblewrap_gives_way_to_conda_forges(tmp_path, monkeypatch):
    old = fake_bubblewrap(tmp_path, monkeypatch, "0.6.1")
    assert bubblewrap.find_bubblewrap() != old


def test_another_system_is_refused(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    with pytest.raises(IsolationError, match="needs Linux"):
        Sandbox()


@pytest.mark.parametrize("engine", ["podman", "docker", "apptainer", "chroot"])
def test_a_missing_or_unknown_engine_is_named(monkeypatch, tmp_path, engine):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("TESTBEAM_SANDBOX", engine.upper())
    with pytest.raises(UserError, match=f"no `{engine}` on PATH|no sandbox 'chroot'"):
        Sandbox()


def test_an_engine_that_fails_is_quoted_and_leaves_nothing(monkeypatch, tmp_path):
    (tmp_path / "podman").write_text("#!/bin/sh\necho 'cannot clone' >&2; exit 125\n")
    (tmp_path / "podman").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with pytest.raises(IsolationError, match="podman said: cannot clone"):
        Sandbox(engine="podman")
    assert [path.name for path in tmp_path.iterdir()] == ["podman"]


@pytest.mark.skipif(not host_is_root(), reason="the conformance suite has already run as an ordinary user")
@pytest.mark.usefixtures("engine_settings")
def test_the_conformance_suite_also_holds_for_an_ordinary_user(tmp_path):
    program, tests = bubblewrap.find_bubblewrap(), Path(__file__).resolve().parent
    needed = [Path(sys.base_prefix), Path(sys.prefix), PACKAGE.parent, tests, cache_dir("conda")]
    closed = {p for path in needed for p in path.parents if not p.stat().st_mode & stat.S_IXOTH}
    # Root's home is closed to others, so show that user just the folders it needs.
    view = ["--dev-bind", "/", "/", "--perms", "1777", "--tmpfs", "/tmp"]
    view += [word for folder in sorted(closed) for word in ("--tmpfs", folder)]
    for path in needed:
        view += [word for parent in path.parents[-2::-1] for word in ("--dir", parent)]
        view += ["--ro-bind", path, path]
    for name, line in {"passwd": "user:x:4242:4242::/tmp:/bin/sh", "group": "user:x:4242:"}.items():
        (tmp_path / name).write_text(f"{line}\n")
        view += ["--ro-bind", tmp_path / name, f"/etc/{name}"]
    view += ["--perms", "0777", "--dir", "/tmp/run"]
    user = ["setpriv", "--reuid=4242", "--regid=4242", "--clear-groups", "--inh-caps=-all"]
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-c/dev/null",
        "--tb=short",
        "-knot docker",
        "-pno:cacheprovider",
    ]
    environment = {"PATH": f"{program.parent}:/usr/bin:/bin", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    environment |= {"TESTBEAM_CACHE": str(cache_dir()), "HOME": "/tmp", "XDG_RUNTIME_DIR": "/tmp/run"}
    # Podman leaves a process of its own behind, which ends with this namespace.
    apart = ["unshare", "--pid", "--fork", "--mount-proc", "--kill-child"]
    inner = subprocess.run(
        [*apart, program, *view, *user, *command, f"--rootdir={tests}", tests / "test_conformance.py"],
        env=environment,
        cwd="/",
        capture_output=True,
        text=True,
        check=False,
    )
    assert inner.returncode == 0, inner.stdout + inner.stderr


def test_bubblewrap_shows_a_private_folder_to_its_one_user_and_refuses_the_fork_itself(tmp_path):
    tmp_path.chmod(0o700)
    (tmp_path / "note").write_text("private ")
    with Sandbox(mounts=[Mount(tmp_path, "/opt/own")], limits=Limits(seconds=30, processes=20)) as box:
        assert box.run("cat /opt/own/note; id -u").text == "private 1000\n"
        assert "Read-only" in box.run("touch /dev/new").text
        assert box.run(["bash", "-c", "ulimit -u"]).text == "21\n"
