"""What the name of a release's file says: whether it is a build, and which other files are builds of the same thing."""

import re

# Checksums, signatures, listings and notes: files that describe a build.
_NOT_A_BUILD = re.compile(
    r"(^|[._-])((sha\d*|md5|b2|b3|blake\w*|check)(sums?)?|readme|license|changelog)$"
    r"|\.(asc|sig|minisig|sigstore|pem|crt|metadata|jsonl?|ya?ml|xml|html?|md|txt|log|spdx|sbom)$"
)
# The files that an updater or an installer reads to find a build.
_POINTER = re.compile(r"\.(json|ya?ml|xml|txt|toml|appinstaller|zsync)$|^(latest|releases|version)$")
_WHEEL = re.compile(
    r"(?P<project>[^-]+)-(?P<version>[^-+]+)(?P<local>[^-]*)(?:-\d+(?P<build>[^-]*))?(?P<tags>(?:-[^-]+){3})\.whl"
)
# A word that changes from build to build: a hash, or part of a version or a date.
_MARKS = "v|r|a|b|rc|pre|dev|post|alpha|beta|build|rev|run"
_CHANGING_WORD = re.compile(rf"(g|git)?[0-9a-f]{{7,}}|({_MARKS})?\d+([a-z]{{1,5}}\d+)*z?|rc|dev|alpha|beta|v|")
# The release of something that a file is built for, as in rocm7.2, py3.12 or ubuntu-24.04.
_PLATFORMS = "ubuntu|debian|fedora|rhel|el|centos|rocky|alma|sles|alpine|macos|freebsd|python|py|node|cuda|rocm"
_PLATFORM_RELEASE = re.compile(
    rf"(?<![^\W_])(?:(?:{_PLATFORMS})[-_]|(?!(?:{_MARKS})\d|g?[0-9a-f]{{7}})[a-z]+)\d{{1,2}}(?:\.\d{{1,2}})?(?![^\W_])"
)
_DATE_OR_VERSION = re.compile(
    r"(?<!\d)\d{4}([-_.])\d\d\1\d\d([-_t]\d\d([-_.]?\d\d){1,2})?"  # 2026-11-01, perhaps with a time.
    r"|\d{8}[-_t]\d{4,6}"  # 20261101-0300
    r"|\d+(\.\d+)+|\d+(_\d+){2,}"  # 1.2.3 and 1_2_3
    rf"|(?<![^\W_])({_MARKS})[-_.]\d+"  # build-17
)
_BARE_NUMBER = re.compile(r"(?<![^\W_])v?(\d{1,5})(?![^\W_])")


def is_build(name: str) -> bool:
    """Tell whether a file is a product, and not a description of one."""
    return not _NOT_A_BUILD.search(name.lower())


def is_pointer(name: str) -> bool:
    """Tell whether an updater or an installer may read this file to find a build."""
    return bool(_POINTER.search(name.lower()))


def wheel_version(name: str) -> str:
    """Return a wheel's public version, or empty text for any other file."""
    wheel = _WHEEL.fullmatch(name)
    return wheel["version"] if wheel else ""


def version_numbers(name: str) -> tuple[int, ...]:
    """Return the numbers of the version in a name, such as (1, 2) for `app-1.2rc1.zip`. Empty if it has none."""
    found = re.match(r"\d+(\.\d+)*", wheel_version(name))
    found = found or re.search(r"\d+(\.\d+)+", _PLATFORM_RELEASE.sub("", name.lower()))
    return tuple(map(int, found[0].split("."))) if found else ()


def bare_numbers(name: str) -> tuple[int, ...]:
    """Return the whole numbers that stand alone in a name. Each may count builds, or name a platform as in `win-32`."""
    if name.endswith(".whl"):
        return ()
    rest = name.lower().replace("x86_64", "x64").replace("x86-64", "x64")
    rest = _PLATFORM_RELEASE.sub("", rest)
    rest = _DATE_OR_VERSION.sub("", rest)
    return tuple(int(number) for number in _BARE_NUMBER.findall(rest))


def lasting_words(name: str) -> str:
    """Return what a name shares with other builds of the same thing: all but its numbers, dates and hashes."""
    name = name.lower()
    if not name.endswith(".whl"):
        return _lasting(name)
    wheel = _WHEEL.fullmatch(name)
    if not wheel:
        return ".whl"
    return f"{wheel['project']}+{_lasting(wheel['local'])}-{_lasting(wheel['build'] or '')}{wheel['tags']}.whl"


def _lasting(name: str) -> str:
    """Drop the words that change. A number that is part of a word, as in `arm64` or `cp312`, names a platform."""
    name = name.replace("x86_64", "x64").replace("x86-64", "x64")
    platforms = _PLATFORM_RELEASE.findall(name)
    words = re.split(r"[\W_]+", name)
    lasting = [re.sub(r"\d{6,}", "", word) for word in words if not _CHANGING_WORD.fullmatch(word)]
    return " ".join([*lasting, *platforms])
