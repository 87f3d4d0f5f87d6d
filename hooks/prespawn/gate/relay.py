"""The agent's hook: pass the event on stdin to the gate, and the gate's reply back. Usage: relay.py SOCKET [AGENT]

It is started for every tool call, so it imports only what is built in. Exit code 2 is a denial to every client.
"""

import _socket
import sys

try:
    gate = _socket.socket(_socket.AF_UNIX)
    gate.settimeout(540)  # clients allow a hook 600 s, and then let the call through
    gate.connect(sys.argv[1])
    agent = sys.argv[2] if len(sys.argv) > 2 else ""
    gate.sendall(f"{agent}\n".encode() + sys.stdin.buffer.read())
    gate.shutdown(_socket.SHUT_WR)
    reply = b"".join(iter(lambda: gate.recv(65536), b"")) or b"2prespawn: the gate did not answer, so this is denied\n"
except OSError as error:
    cause = f"the gate cannot be reached at its Unix socket ({error})"
    if isinstance(error, PermissionError):
        cause += ". Allow Unix sockets in the sandbox; in sandbox-runtime, set network.allowAllUnixSockets: true"
    reply = f"2prespawn: this is denied, because {cause}\n".encode()
    try:
        with open(f"{sys.argv[1]}.unreached", "w") as note:  # for the run, since not every client says why it stopped
            note.write(cause)
    except OSError:
        pass
exit_code, text = int(reply[:1]), reply[1:]
output = sys.stderr if exit_code else sys.stdout
output.buffer.write(text)
sys.exit(exit_code)
