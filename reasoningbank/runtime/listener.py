"""The web server's socket, claimed before anything slow so that a busy port is reported at once."""

import errno
import socket
import time

import click

BACKLOG = 2048
# A server that was just killed takes a moment to let go of its port.
PATIENCE_SECONDS = 1.5


def bind(host: str, port: int) -> socket.socket:
    sock = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, proto=socket.IPPROTO_TCP)
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            sock.bind((host, port))
            return sock
        except OSError as error:
            if error.errno != errno.EADDRINUSE or time.monotonic() > deadline:
                sock.close()
                raise _refusal(host, port, error) from error
            time.sleep(0.1)


def listen(sock: socket.socket) -> None:
    try:
        sock.listen(BACKLOG)
    except OSError as error:
        host, port = sock.getsockname()[:2]
        raise _refusal(host, port, error) from error


def url(sock: socket.socket) -> str:
    """The URL at which a browser on this machine reaches `sock`."""
    host, port = sock.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _refusal(host: str, port: int, error: OSError) -> click.ClickException:
    if error.errno == errno.EADDRINUSE:
        return click.ClickException(f"Port {port} on {host} is already in use: choose another with --port.")
    return click.ClickException(f"Could not listen on {host}, port {port}: {error.strerror}.")
