"""Addresses as people write them, which need not be valid URLs."""


def host_of(address: str) -> str:
    authority = address.lower().split("://")[-1].partition("/")[0].rpartition("@")[2]
    return authority[1:].partition("]")[0] if authority.startswith("[") else authority.partition(":")[0]


def is_loopback(host: str) -> bool:
    if host.replace(".", "").isdigit():
        return host.startswith("127.") or host == "0.0.0.0"
    return host in ("localhost", "::1") or host.endswith(".localhost")
