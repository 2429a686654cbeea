"""Lists a folder of an S3 bucket anonymously, with ListObjectsV2."""

from urllib.parse import unquote_plus, urlencode
from xml.etree import ElementTree

from control_plane.clients.http import fetch
from control_plane.errors import ServiceError

MAX_PAGES = 200


def list_folder(bucket_url: str, prefix: str) -> list[str]:
    """The names of the files directly under `prefix`, without the empty ones."""
    query = {"list-type": "2", "prefix": prefix, "delimiter": "/", "encoding-type": "url"}
    names: list[str] = []
    for _ in range(MAX_PAGES):
        try:
            root = ElementTree.fromstring(fetch(f"{bucket_url}/?{urlencode(query)}", timeout=5).body)
        except (ElementTree.ParseError, LookupError, ValueError):
            raise ServiceError(f"the listing of {bucket_url} is not valid XML") from None
        truncated = root.findtext("{*}IsTruncated")
        if not root.tag.endswith("ListBucketResult") or truncated not in ("true", "false"):
            raise ServiceError(f"the answer from {bucket_url} is not a bucket listing")
        decode = unquote_plus if root.findtext("{*}EncodingType") == "url" else str
        files = [file for file in root.iterfind("{*}Contents") if file.findtext("{*}Size") != "0"]
        names += [decode(file.findtext("{*}Key", "")).removeprefix(prefix) for file in files]
        if truncated == "false":
            return names
        token = root.findtext("{*}NextContinuationToken")
        if not token or token == query.get("continuation-token"):
            break
        query["continuation-token"] = token
    raise ServiceError(f"the listing of {bucket_url} is cut off after {len(names)} files")
