"""With --network: HEPData's own client, and a manual for the public archives."""

from pathlib import Path

from testbeam.agents.provision import Provision
from testbeam.sandbox import Mount
from testbeam.toolchain.conda import Environment

HEPDATA_CLI = "0.3.1"
CLIENTS = Environment(
    "public-data",
    ("ca-certificates", "click=8", "pip", "python=3.11", "requests=2"),
    wheels=(f"hepdata-cli=={HEPDATA_CLI}",),
)
_PLACE = "/opt/public-data"


def public_data() -> Provision:
    prefix = CLIENTS.install()
    # Only the command goes on PATH: this Python must not hide the toolchain's.
    mounts = [Mount(prefix), Mount(prefix / "bin" / "hepdata-cli", f"{_PLACE}/hepdata-cli")]
    manual = Path(__file__).with_name("public_data.md").read_text(encoding="utf-8")
    return Provision(mounts, [_PLACE], manual=manual, versions={"hepdata-cli": HEPDATA_CLI})
