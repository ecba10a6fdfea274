"""Whether a host is this machine. Nothing is looked up."""

import ipaddress
from urllib.parse import urlsplit


def address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def is_loopback(host: str) -> bool:
    return host == "localhost" or bool((ip := address(host)) and ip.is_loopback)


def is_local(place: str) -> bool:
    """Whether a URL is plainly on this machine. A database URL can name more hosts in a list or a query."""
    try:
        url = urlsplit(place)
    except ValueError:
        return False
    return is_loopback(url.hostname or "localhost") and not (
        url.query or "," in url.netloc or url.netloc.count("@") > 1
    )
