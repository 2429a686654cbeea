"""Finds the files that a Python package index offers for some projects."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from urllib.parse import quote, unquote, urlsplit

from packaging.tags import Tag
from packaging.utils import canonicalize_name, parse_sdist_filename, parse_wheel_filename
from packaging.version import Version

from control_plane.clients.http import fetch
from control_plane.clients.index_pages import FileLink, IndexPage, parse_index_page, project_url
from control_plane.common.secrets import hide_secrets
from control_plane.errors import ServiceError, clip

MAX_PROJECT_PAGES = 50
MAX_FILENAME_LENGTH = 255  # No file system stores a longer name, so pip cannot download such a file.
MAX_WHEEL_TAGS = 200  # A wheel has every combination of the Pythons, ABIs and platforms in its name.
_JSON = "application/vnd.pypi.simple.v1+json"
_HTML = "application/vnd.pypi.simple.v1+html"
_ACCEPT = f"{_JSON}, {_HTML};q=0.5, text/html;q=0.4"
# In a wheel's local version, a `-` that stands for the `+` of a ROCm version would read as the start of a build tag.
_HYPHEN_BEFORE_COMMIT = re.compile(r"(\+[\w.]*\.dev\d+)-(?=[0-9a-f]{7,40}-)")
_HYPHEN_BEFORE_WORD = re.compile(r"(\+[\w.]+)-(?=[a-z][\w.]*(?:-[^-]+){3}\.whl$)")


@dataclass(frozen=True, kw_only=True)
class Distribution:
    name: str
    version: Version
    tags: frozenset[Tag]  # Empty for a source distribution.
    requires_python: str
    url: str = ""


def matches(name: str, patterns: Sequence[str]) -> bool:
    """Say whether a project's canonical name fits one of the patterns."""
    return any(fnmatchcase(name, canonicalize_name(pattern)) for pattern in patterns)


def distributions(
    url: str, patterns: Sequence[str], timeout: float = 10, *, as_pip: bool = False
) -> Iterator[Distribution]:
    """Yield the files of the matching projects, less yanked ones: those on the page, then those on pages it links.

    `as_pip` makes no allowance for a file name or a content type that pip would not read.
    """
    page = _read_page(url, timeout, as_pip=as_pip)
    for file in _usable_files(page, as_pip=as_pip):
        if matches(file.name, patterns):
            yield file

    projects = sorted(name for name in page.project_urls if matches(name, patterns))
    if len(projects) > MAX_PROJECT_PAGES:
        raise ServiceError(
            f"{hide_secrets(url)} has more than {MAX_PROJECT_PAGES} projects that match {', '.join(patterns)}; "
            "name fewer in the artifact's `packages`"
        )
    for project in projects:
        project_page = _read_page(page.project_urls[project], timeout, as_pip=as_pip)
        for file in _usable_files(project_page, as_pip=as_pip):
            if file.name == project:
                yield file


def project_files(url: str, project: str) -> list[Distribution]:
    """Return one project's files. Its own page is tried first: an index's list of projects can be absent or huge."""
    page_urls = [url]
    if not urlsplit(url).path.endswith((".html", ".htm", ".json")):
        page_urls.insert(0, project_url(url, project))

    missing_pages = []
    for page_url in page_urls:
        try:
            files = list(distributions(page_url, [project]))
        except ServiceError as error:
            if error.status not in (403, 404):
                raise
            missing_pages.append(error)
            continue
        if files:
            return files
    if len(missing_pages) == len(page_urls):
        raise missing_pages[-1]
    return []


def _read_page(url: str, timeout: float, *, as_pip: bool) -> IndexPage:
    page = fetch(url, timeout=timeout, accept=_ACCEPT)
    content_type = clip(page.content_type, 60)
    if as_pip and not page.content_type.startswith(("text/html", _HTML, _JSON)):
        raise ServiceError(
            f"{hide_secrets(url)} has the content type {content_type!r}, which pip does not read; "
            f"serve it as text/html, or JSON as {_JSON}"
        )
    try:
        return parse_index_page(page)
    except ValueError:
        raise ServiceError(
            f"{hide_secrets(url)} is malformed, or not a package index of its content type {content_type!r}; "
            "give a PEP 503 or PEP 691 index, or a find-links page"
        ) from None


def _usable_files(page: IndexPage, *, as_pip: bool) -> Iterator[Distribution]:
    for link in page.files:
        if link.is_yanked:
            continue
        try:
            yield _as_distribution(link, as_pip=as_pip)
        except ValueError:
            continue  # Pages link to much else.


def _as_distribution(link: FileLink, *, as_pip: bool) -> Distribution:
    """Read a file's name. Raise ValueError if it is not that of a wheel or a source distribution."""
    filename = link.filename
    if len(filename) > MAX_FILENAME_LENGTH:
        raise ValueError("the name is too long")
    if not as_pip:
        filename = _HYPHEN_BEFORE_COMMIT.sub(r"\1.", filename)
        filename = _HYPHEN_BEFORE_WORD.sub(r"\1.", filename)

    tags: frozenset[Tag] = frozenset()
    if not filename.endswith(".whl"):
        name, version = parse_sdist_filename(filename)
    elif _tag_count(filename) > MAX_WHEEL_TAGS:
        raise ValueError("the name stands for too many tags")
    else:
        name, version, _, tags = parse_wheel_filename(filename)
    url = _encode_as_pip(link.url)
    return Distribution(name=name, version=version, tags=tags, requires_python=link.requires_python, url=url)


def _tag_count(wheel_filename: str) -> int:
    python_abi_and_platform = wheel_filename.removesuffix(".whl").split("-")[-3:]
    return math.prod(len(field.split(".")) for field in python_abi_and_platform)


def _encode_as_pip(link: str) -> str:
    """Encode what a link's path left bare, as pip does. S3 reads a bare `+` as a space."""
    parts = urlsplit(link)
    # To encode or decode these two would change the path's meaning. The split keeps them, as every second piece.
    pieces = re.split("(@|%2[Ff])", parts.path)
    pieces[::2] = [quote(unquote(piece)) for piece in pieces[::2]]
    return parts._replace(path="".join(pieces)).geturl()
