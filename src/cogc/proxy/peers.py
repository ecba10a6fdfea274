"""Who on this machine is at the other end of a TCP connection. Linux names the user, through sock_diag(7)."""

import os
import socket
import struct
import sys
from contextlib import suppress
from typing import Any

from cogc.errors import require_extra

_NETLINK_SOCK_DIAG, _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST = 4, 20, 1
# The layouts of the kernel's structs.
_HEADER = struct.Struct("=IHH8x")  # nlmsghdr
_REQUEST = struct.Struct("=BB6x")  # the start of inet_diag_req_v2
_SOCKET_ID = struct.Struct("!HH16s16s4x8s")  # inet_diag_sockid
_REPLY = struct.Struct("=4x4s56xII")  # inet_diag_msg
_NO_COOKIE = b"\xff" * 8

Address = tuple[Any, ...]


def is_own(peer: Address, local: Address) -> bool:
    """Whether this process's user made the connection from `peer` to `local`. False where the system does not tell."""
    if sys.platform != "linux":
        return False
    family = socket.AF_INET6 if ":" in peer[0] else socket.AF_INET
    try:
        hosts = (socket.inet_pton(family, end[0]) for end in (peer, local))
        wanted = _SOCKET_ID.pack(peer[1], local[1], *hosts, _NO_COOKIE)
        request = _REQUEST.pack(family, socket.IPPROTO_TCP) + wanted
        with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG) as kernel:
            kernel.send(_HEADER.pack(_HEADER.size + len(request), _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST) + request)
            reply = kernel.recv(_HEADER.size + _REPLY.size, socket.MSG_DONTWAIT)
    except OSError:
        return False
    if _HEADER.unpack_from(reply)[1] != _SOCK_DIAG_BY_FAMILY:
        return False
    ports, user, inode = _REPLY.unpack_from(reply, _HEADER.size)
    # If the connection is gone, the kernel may describe a listening socket (other ports) or a closed one (no inode).
    return bool(wanted.startswith(ports) and inode and user == os.geteuid())


def is_child(peer: Address, local: Address) -> bool:
    """Whether a descendant of this process made the connection. This works on any OS, but is slower than `is_own`."""
    psutil = require_extra("proxy", "psutil")
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if any((each.laddr, each.raddr) == (peer[:2], local[:2]) for each in child.net_connections("tcp")):
                return True
    return False


def can_tell() -> bool:
    """Whether `is_own` works here, tried on a connection of this process to itself."""
    try:
        with socket.create_server(("127.0.0.1", 0)) as server, socket.create_connection(server.getsockname()) as client:
            return is_own(client.getsockname(), client.getpeername())
    except OSError:
        return False
