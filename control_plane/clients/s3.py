"""Lists a folder of an S3 bucket anonymously, with ListObjectsV2."""

from urllib.parse import unquote_plus, urlencode
from xml.etree import ElementTree

from control_plane.errors import ServiceError

MAX_PAGES = 200
TIMEOUT_SECONDS = 5


def list_folder(bucket_url: str, prefix: str) -> list[str]:
    """Return the names of the files directly under `prefix`, without the empty ones."""
    query = {"list-type": "2", "prefix": prefix, "delimiter": "/", "encoding-type": "url"}
    names: list[str] = []
    for _ in range(MAX_PAGES):
        page = _read_page(bucket_url, query)
        names += [key.removeprefix(prefix) for key in _keys_with_content(page)]
        if page.findtext("{*}IsTruncated") == "false":
            return names
        token = page.findtext("{*}NextContinuationToken")
        if not token or token == query.get("continuation-token"):
            break
        query["continuation-token"] = token
    raise ServiceError(f"the listing of {bucket_url} is cut off after {len(names)} files")


def _read_page(bucket_url: str, query: dict[str, str]) -> ElementTree.Element:
    from control_plane.clients.http import fetch  # Most runs list no store, and need not load requests.

    body = fetch(f"{bucket_url}/?{urlencode(query)}", timeout=TIMEOUT_SECONDS).body
    try:
        page = ElementTree.fromstring(body)
    except (ElementTree.ParseError, LookupError, ValueError):
        raise ServiceError(f"the listing of {bucket_url} is not valid XML") from None
    if not page.tag.endswith("ListBucketResult") or page.findtext("{*}IsTruncated") not in ("true", "false"):
        raise ServiceError(f"the answer from {bucket_url} is not a bucket listing")
    return page


def _keys_with_content(page: ElementTree.Element) -> list[str]:
    keys = []
    for file in page.iterfind("{*}Contents"):
        if file.findtext("{*}Size") != "0":
            keys.append(file.findtext("{*}Key", ""))
    if page.findtext("{*}EncodingType") == "url":  # Some servers ignore the request for it.
        return [unquote_plus(key) for key in keys]
    return keys
