"""Finds the parts of a URL that can be secrets: its user and password, its parameters, its query and its fragment.

People paste passwords without percent-encoding them, so a URL parser would take a part of one for the host or the path.
"""

import re

HIDDEN = "HIDDEN"
CUT_MARK = "…"

_SLASHES = r"(?:\\?/){2}"  # JSON may escape a slash.
# The rest of a host's `:PORT`, up to where its URL, its sentence or its JSON string goes on.
_PORT = r"""\d*[.,;:)'\]]*(?:[\s/?#]|\\?"(?:[,\]}\s]|$)|$)"""
# A user and password, which may hold spaces and quotes, up to their @ or to where the text was cut short.
_USER_AND_PASSWORD = rf"""[^\s"/:@\[]*:(?!{_PORT})(?:(?!://)[^@\n{CUT_MARK}]){{0,256}}(?=[@{CUT_MARK}])"""
# Otherwise a URL ends at a space or a quote. In JSON, that quote may have backslashes before it.
_URL_AFTER_SCHEME = re.compile(rf"""(?<=:){_SLASHES}(?:{_USER_AND_PASSWORD})?[^\s"]*[^\s"\\]""")
_ORACLE_LOGIN = re.compile(r"(?<=jdbc:oracle:thin:)[^\s@]+(?=@)")

_HOST_AND_PORT = re.compile(r"(?P<host>\[[^\]]*\]|[^:/?#\\;\s]*)(?P<port>:\d*)?(?=[/?#\\;\s]|$)")
_NEVER_A_USER = re.compile(r"|localhost|\[.*\]|[\d.]{7,15}")  # No host at all, this machine, or an IP address.
_PARAMETER = re.compile(r"[;:]\w+=")  # JDBC has these in place of a query.
_PIP_FRAGMENT = re.compile(r"(?:(?:md5|sha\d+|egg|subdirectory)=[^&]*&?)+")


def hide_url_secrets(text: str) -> str:
    """Return text with the secret parts of each URL replaced."""
    text = _ORACLE_LOGIN.sub(HIDDEN, text)
    return _URL_AFTER_SCHEME.sub(_hide_in_word, text)


def credentials_in(value: str) -> list[str]:
    """Return the user and password of each URL in a value, even where they hold spaces or quotes."""
    found = []
    for line in value.splitlines():
        for address in line.split("://")[1:]:
            found.append(_credentials_of(address))
    return [credentials for credentials in found if credentials]


def _hide_in_word(match: re.Match[str]) -> str:
    # One word can hold several URLs, as a list does. Splitting keeps each separator at an odd position.
    parts = re.split(rf"((?:^|:){_SLASHES})", match[0])
    parts[::2] = [_without_credentials(address) for address in parts[::2]]
    word = "".join(parts)
    return _without_parameters(_without_fragment(_without_query(word)))


def _without_query(url: str) -> str:
    address, _, query = url.partition("?")
    if not query:
        return url
    return f"{address}?{HIDDEN}"


def _without_fragment(url: str) -> str:
    """Hide a fragment that sets a value, as #access_token=… does. An anchor stays, and so does what pip reads."""
    address, _, fragment = url.partition("#")
    if "=" not in fragment or _PIP_FRAGMENT.fullmatch(fragment):
        return url
    return f"{address}#{HIDDEN}"


def _without_parameters(url: str) -> str:
    first = _PARAMETER.search(url)
    if not first:
        return url
    return url[: first.start() + 1] + HIDDEN


def _without_credentials(address: str) -> str:
    """Hide the user and password at the start of an address that has lost its scheme."""
    credentials = _credentials_of(address)
    if "=" in credentials and re.search("[?#;]", credentials):  # The @ may be inside a query, which goes on after it.
        return HIDDEN
    address = address.removeprefix(credentials)
    if address.endswith(CUT_MARK) and "@" not in address and _may_be_cut_credentials(address):
        return HIDDEN + CUT_MARK
    if credentials:
        return HIDDEN + address
    return address


def _may_be_cut_credentials(address: str) -> bool:
    """Tell whether an address that was cut short may have been cut before its @."""
    has_path = re.search("[/?#;]", address)
    return not has_path or not _HOST_AND_PORT.match(address)


def _credentials_of(address: str) -> str:
    """Return what stands before the host of an address that has lost its scheme. A password may hold an @ too."""
    first, at_sign, rest = address.partition("@")
    if not at_sign or first == "git":  # Every SSH address of a git host has that user.
        return ""
    if not _reads_as_credentials(first, rest):
        return ""
    host = _HOST_AND_PORT.match(rest)
    if host and "." in host["host"] and "@" not in host["host"]:  # A later @ is in the path.
        return first
    return address.rpartition("@")[0]


def _reads_as_credentials(before: str, after: str) -> bool:
    """Tell whether the text before an @ is a user and password, and not a host with a path that holds the @."""
    start = _HOST_AND_PORT.match(before)
    if not start or start.end() == len(before):
        return True
    is_scope_or_digest = before.endswith("/") or after.startswith("sha256:")
    if is_scope_or_digest or _NEVER_A_USER.fullmatch(start["host"]):
        return False
    # What looks like a port may be the start of a password, and a name with no dot may be the start of a token.
    return bool(start["port"]) or "." not in start["host"]
