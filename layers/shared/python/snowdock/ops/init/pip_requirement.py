"""The line of a new project's requirements.txt that installs the same snowdock as is running.

It is never the bare name: snowdock is not on PyPI, so that would install nothing, or somebody else's package.
"""

from __future__ import annotations

import io
import json
import re
import zipfile
from importlib.metadata import Distribution, distributions

from snowdock.errors import SnowdockError

EXTRA = "local"
WRITTEN_BY_INSTALLER = ("INSTALLER", "REQUESTED", "RECORD", "direct_url.json", "uv_cache.json", "uv_build.json")


def installed_distribution() -> Distribution:
    # A checkout also has an egg-info folder, which says nothing of how it was installed.
    for found in distributions(name="snowdock"):
        if found.read_text("RECORD"):
            return found
    raise SnowdockError("This snowdock was not installed, so a project cannot install it again. Install it with pip.")


def pip_requirement(installed: Distribution) -> tuple[str, dict[str, bytes]]:
    """Gives the line for requirements.txt, and the wheel that it refers to, if any, as {path: content}."""
    origin = json.loads(installed.read_text("direct_url.json") or "{}")
    # A repository on this machine is no use to a colleague, and Python 3.11's own pip rejects `name @ git+file:///`.
    if (vcs := origin.get("vcs_info")) and not origin["url"].startswith("file:"):
        url = re.sub(r"^(https?://)[^/]*@", r"\1", origin["url"])  # a token must not be committed
        folder = f"#subdirectory={origin['subdirectory']}" if "subdirectory" in origin else ""
        return f"snowdock[{EXTRA}] @ {vcs['vcs']}+{url}@{vcs['commit_id']}{folder}", {}
    if origin.get("dir_info", {}).get("editable"):
        return f"snowdock[{EXTRA}] @ {origin['url']}", {}
    # The wheel or folder that it came from may since have changed or gone, and a colleague would not have it.
    wheel = f"vendor/snowdock-{installed.version}-py3-none-any.whl"
    return f"./{wheel}[{EXTRA}]", {wheel: _repack_as_wheel(installed)}


def _repack_as_wheel(installed: Distribution) -> bytes:
    packed, record = io.BytesIO(), f"snowdock-{installed.version}.dist-info/RECORD"
    lines = []
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as wheel:
        for file in installed.files or ():
            if file.hash and file.parts[0].startswith("snowdock") and file.name not in WRITTEN_BY_INSTALLER:
                wheel.writestr(str(file), file.read_binary())
                lines.append(f"{file},{file.hash.mode}={file.hash.value},{file.size}\n")
        wheel.writestr(record, "".join(lines) + f"{record},,\n")
    return packed.getvalue()
