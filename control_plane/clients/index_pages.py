"""Parses one page of a package index: the HTML of PEP 503 or of a find-links page, or the JSON of PEP 691."""

from dataclasses import dataclass, field
from html.parser import HTMLParser
from typing import Self
from urllib.parse import unquote, urljoin, urlsplit

from packaging.utils import canonicalize_name
from pydantic import BaseModel, Field, model_validator

from control_plane.clients.http import Page

_FILE_SUFFIXES = (".whl", ".tar.gz", ".zip")


@dataclass(frozen=True, kw_only=True)
class FileLink:
    filename: str
    url: str
    requires_python: str
    is_yanked: bool


@dataclass(frozen=True, kw_only=True)
class IndexPage:
    """What a page links to. A find-links page may have both files and further pages."""

    files: list[FileLink] = field(default_factory=list)
    project_urls: dict[str, str] = field(default_factory=dict)  # By the project's canonical name.


def parse_index_page(page: Page) -> IndexPage:
    """Parse a page in the format that its content type states. Raise ValueError if it is not an index."""
    text = page.body.decode("utf-8-sig", errors="replace")
    if "json" in page.content_type:
        return _parse_json(text, page.url)
    return _parse_html(text, page.url)


def project_url(index_url: str, project: str) -> str:
    """Return where an index has the page of a project."""
    parts = urlsplit(index_url)
    path = f"{parts.path.rstrip('/')}/{canonicalize_name(project)}/"
    return parts._replace(path=path).geturl()


class _JsonMeta(BaseModel):
    api_version: str = Field(default="1.0", alias="api-version", pattern=r"^1\.", coerce_numbers_to_str=True)


class _JsonProject(BaseModel):
    name: str


class _JsonFile(BaseModel):
    filename: str
    url: str = ""
    requires_python: str | None = Field(default=None, alias="requires-python")
    yanked: bool | str | None = None  # Text gives the reason.


class _JsonPage(BaseModel):
    meta: _JsonMeta = _JsonMeta()
    projects: list[_JsonProject] = []
    files: list[_JsonFile] = []

    @model_validator(mode="after")
    def _check_that_it_lists_something(self) -> Self:
        if not self.model_fields_set & {"projects", "files"}:
            raise ValueError("it has neither projects nor files")
        return self


def _parse_json(text: str, url: str) -> IndexPage:
    listed = _JsonPage.model_validate_json(text)
    page = IndexPage()
    for project in listed.projects:
        page.project_urls[canonicalize_name(project.name)] = project_url(url, project.name)
    for file in listed.files:
        link = FileLink(
            filename=file.filename,
            url=urljoin(url, file.url) if file.url else "",
            requires_python=file.requires_python or "",
            is_yanked=file.yanked not in (None, False),
        )
        page.files.append(link)
    return page


def _parse_html(text: str, url: str) -> IndexPage:
    parser = _LinkParser(url)
    try:
        parser.feed(text)
    except AssertionError as error:  # This is how HTMLParser refuses a malformed declaration.
        raise ValueError(error) from None
    if not parser.has_html:
        raise ValueError("it has no HTML")
    return parser.page


class _LinkParser(HTMLParser):
    def __init__(self, url: str) -> None:
        super().__init__()
        self.page = IndexPage()
        self.has_html = False
        self._url = url
        self._base_url = ""

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in ("html", "body", "a"):
            self.has_html = True
        attributes = dict(attrs)
        href = attributes.get("href")
        if href and tag == "base" and not self._base_url:
            self._base_url = urljoin(self._url, href)
        if href and tag == "a":
            self._add_link(href, attributes)

    def _add_link(self, href: str, attributes: dict[str, str | None]) -> None:
        linked = urlsplit(urljoin(self._base_url or self._url, href))._replace(fragment="")
        path = linked.path.removesuffix("index.html").rstrip("/")
        name = unquote(path.rpartition("/")[2])
        if name.endswith(_FILE_SUFFIXES):
            link = FileLink(
                filename=name,
                url=linked.geturl(),
                requires_python=attributes.get("data-requires-python") or "",
                is_yanked="data-yanked" in attributes,
            )
            self.page.files.append(link)
            return
        is_same_server = linked.netloc == urlsplit(self._url).netloc
        leads_upwards = self._url.startswith(linked.geturl())
        if is_same_server and not leads_upwards:
            self.page.project_urls[canonicalize_name(name)] = linked.geturl()
