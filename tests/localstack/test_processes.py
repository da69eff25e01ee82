import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from snowdock.errors import SnowdockError
from snowdock.localstack.processes import ProcessGroup, free_port, wait_for

# The server is a grandchild that ignores SIGTERM: the hardest kind of process to clean up.
OWNER = """
import sys
from snowdock.localstack.processes import ProcessGroup

port = sys.argv[1]
server = f'trap "" TERM; "{sys.executable}" -m http.server --bind 127.0.0.1 {port} & wait'
with ProcessGroup() as group:
    group.start("server", ["sh", "-c", server]).wait_for_port(int(port))
    print(group.folder, flush=True)
    sys.stdin.readline()
"""


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.mark.parametrize("signal_number", [None, signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_nothing_outlives_its_owner(signal_number):
    port = free_port()
    command = [sys.executable, "-c", OWNER, str(port)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as owner:
        folder = Path(owner.stdout.readline().strip())
        assert listening(port)
        assert folder.is_dir()
        if signal_number:
            owner.send_signal(signal_number)

    wait_for(lambda: not listening(port) and not folder.exists(), "the server and its folder to go", timeout=20)


def test_a_server_that_dies_at_start_is_reported_with_its_last_output():
    with ProcessGroup() as group, pytest.raises(SnowdockError, match="server failed:\nno such module"):
        group.start("server", ["sh", "-c", "echo no such module; exit 1"]).wait_for_port(free_port())
