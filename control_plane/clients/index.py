"""Reads Python package indexes: PEP 503, PEP 691 and flat find-links pages."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from html.parser import HTMLParser
from urllib.parse import quote, unquote, urljoin, urlsplit

from packaging.tags import Tag
from packaging.utils import canonicalize_name, parse_sdist_filename, parse_wheel_filename
from packaging.version import Version

from control_plane.clients.http import fetch
from control_plane.common.secrets import hide_secrets
from control_plane.errors import ServiceError, clip

MAX_PROJECT_PAGES = 50
_ACCEPT = "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html;q=0.5, text/html;q=0.4"
# In a wheel's local version, a `-` that stands for the `+` of a ROCm version would read as the start of a build tag.
_HYPHEN_BEFORE_COMMIT = re.compile(r"(\+[\w.]*\.dev\d+)-(?=[0-9a-f]{7,40}-)")
_HYPHEN_BEFORE_WORD = re.compile(r"(\+[\w.]+)-(?=[a-z][\w.]*(?:-[^-]+){3}\.whl$)")
_PIP_READS = ("text/html", "application/vnd.pypi.simple.v1+html", "application/vnd.pypi.simple.v1+json")


@dataclass(frozen=True)
class Distribution:
    name: str
    version: Version
    tags: frozenset[Tag]  # Empty for a source distribution.
    requires_python: str
    url: str = ""


@dataclass
class _Listing:
    as_pip: bool
    files: list[Distribution] = field(default_factory=list)
    projects: dict[str, str] = field(default_factory=dict)  # Name to URL.

    def add(self, filename: str, url: str, requires_python: str | None, *, yanked: bool) -> None:
        if not self.as_pip:
            filename = _HYPHEN_BEFORE_COMMIT.sub(r"\1.", filename)
            filename = _HYPHEN_BEFORE_WORD.sub(r"\1.", filename)
        try:
            if filename.endswith(".whl"):
                name, version, _, tags = parse_wheel_filename(filename)
            else:
                (name, version), tags = parse_sdist_filename(filename), frozenset()
        except ValueError:
            return  # Pages link to much else.
        if not yanked:
            self.files.append(Distribution(name, version, tags, requires_python or "", _as_pip_asks(url)))


def _as_pip_asks(link: str) -> str:
    """Encode what a link's path left bare, as pip does. S3 reads a bare `+` as a space."""
    parts = urlsplit(link)
    pieces = re.split("(@|%2[Ff])", parts.path)  # To encode or decode these two would change the path's meaning.
    pieces[::2] = [quote(unquote(piece)) for piece in pieces[::2]]
    return parts._replace(path="".join(pieces)).geturl()


def matches(name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(name, canonicalize_name(pattern)) for pattern in patterns)


def distributions(
    url: str, patterns: Sequence[str], timeout: float = 10, *, as_pip: bool = False
) -> Iterator[Distribution]:
    """The files, less yanked ones, of the matching projects: those on the page, then on pages it links.

    `as_pip` makes no allowance for a file name or a content type that pip would not read.
    """
    listing = _read(url, timeout, as_pip)
    yield from (file for file in listing.files if matches(file.name, patterns))
    names = sorted(name for name in listing.projects if matches(name, patterns))
    if len(names) > MAX_PROJECT_PAGES:
        raise ServiceError(
            f"{hide_secrets(url)} has more than {MAX_PROJECT_PAGES} projects that match {', '.join(patterns)}; "
            "name fewer in the artifact's `packages`"
        )
    for name in names:
        yield from (file for file in _read(listing.projects[name], timeout, as_pip).files if file.name == name)


def project_files(url: str, project: str) -> list[Distribution]:
    """Tries the project's own page first: an index need not list its projects, and the list can be huge."""
    pages = [url] if urlsplit(url).path.endswith((".html", ".htm", ".json")) else [_below(url, project), url]
    absent = []
    for page in pages:
        try:
            if files := list(distributions(page, [project])):
                return files
        except ServiceError as error:
            if error.status not in (403, 404):
                raise
            absent.append(error)
    if len(absent) == len(pages):
        raise absent[-1]
    return []


def _below(url: str, project: str) -> str:
    parts = urlsplit(url)
    return parts._replace(path=f"{parts.path.rstrip('/')}/{canonicalize_name(project)}/").geturl()


def _read(url: str, timeout: float, as_pip: bool) -> _Listing:
    page, listing = fetch(url, timeout=timeout, accept=_ACCEPT), _Listing(as_pip)
    if as_pip and not page.content_type.startswith(_PIP_READS):
        raise ServiceError(
            f"{hide_secrets(url)} has the content type {clip(page.content_type, 60)!r}, which pip does not read; "
            f"serve it as {_PIP_READS[0]}, or JSON as {_PIP_READS[2]}"
        )
    text = page.body.decode("utf-8-sig", errors="replace")
    try:
        if "json" in page.content_type or (not as_pip and text.lstrip().startswith("{")):
            return _from_json(text, page.url, listing)
        parser = _Anchors(page.url, listing)
        parser.feed(text)
        if not parser.is_html:
            raise ValueError
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, AssertionError):
        fix = "give a PEP 503 or PEP 691 index, or a find-links page"
        raise ServiceError(f"{hide_secrets(url)} is malformed, or not a package index; {fix}") from None
    return listing


def _from_json(text: str, url: str, listing: _Listing) -> _Listing:
    data = json.loads(text)
    if not str(data.get("meta", {}).get("api-version", "1.0")).startswith("1."):
        raise ValueError
    if "projects" in data:
        listing.projects = {canonicalize_name(p["name"]): _below(url, p["name"]) for p in data["projects"]}
        return listing
    for file in data["files"]:
        yanked = file.get("yanked") not in (None, False)
        link = urljoin(url, file["url"]) if "url" in file else ""
        listing.add(file["filename"], link, str(file.get("requires-python") or ""), yanked=yanked)
    return listing


class _Anchors(HTMLParser):
    def __init__(self, url: str, listing: _Listing) -> None:
        super().__init__()
        self._url, self._base, self.listing, self.is_html = url, "", listing, False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.is_html |= tag in ("html", "body", "a")
        attributes = dict(attrs)
        href = attributes.get("href")
        if tag == "base" and href and not self._base:
            self._base = urljoin(self._url, href)
        if tag != "a" or not href:
            return
        target = urlsplit(urljoin(self._base or self._url, href))._replace(fragment="")
        name = unquote(target.path.removesuffix("index.html").rstrip("/").rpartition("/")[2])
        if name.endswith((".whl", ".tar.gz", ".zip")):
            requires_python = attributes.get("data-requires-python")
            self.listing.add(name, target.geturl(), requires_python, yanked="data-yanked" in attributes)
        elif target.netloc == urlsplit(self._url).netloc and not self._url.startswith(target.geturl()):
            self.listing.projects[canonicalize_name(name)] = target.geturl()
