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


def is_build(name: str) -> bool:
    return not _NOT_A_BUILD.search(name.lower())


def is_pointer(name: str) -> bool:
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


def series_of(name: str) -> str:
    """Return what the name has in common with other builds of the same thing: all but versions, dates and hashes."""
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
