"""Addresses as people write them, which need not be valid URLs."""


def host_of(address: str) -> str:
    authority = address.lower().split("://")[-1].partition("/")[0].rpartition("@")[2]
    return authority[1:].partition("]")[0] if authority.startswith("[") else authority.partition(":")[0]


def is_loopback(host: str) -> bool:
    if host.replace(".", "").isdigit():
        return host.startswith("127.") or host == "0.0.0.0"
    return host in ("localhost", "::1") or host.endswith(".localhost")


def without_secrets(url: str) -> str:
    """`url` less its user, password and query."""
    scheme, separator, rest = url.partition("?")[0].rpartition("://")
    authority = rest.partition("/")[0]
    # A password may hold a slash, but after a bare host an "@" belongs to the path.
    if "@" in authority or ":" in authority:
        rest = rest.rpartition("@")[2]
    return scheme + separator + rest
