"""Changed paths and labels from the API. A list that may be cut off is an error, never a short list."""

from collections.abc import Collection, Iterable
from urllib.parse import quote

from pydantic import ConfigDict

from control_plane.errors import ServiceError
from control_plane.sources.git import Diff
from control_plane.sources.github import Answer, GitHub
from control_plane.sources.payload import Payload

MAX_PULL_REQUEST_FILES = 3000
MAX_COMPARED_FILES = 300


class CutOff(ServiceError):
    pass


class File(Answer):
    filename: str
    previous_filename: str | None = None
    patch: str | None = None


class Label(Answer):
    name: str


class Comparison(Answer):
    status: str
    files: list[File]


class Whole(Answer):
    model_config = ConfigDict(extra="allow")


def labels(api: GitHub, repository: str, number: int) -> list[str]:
    return [label.name for label in api.pages(Label, f"/repos/{repository}/issues/{number}/labels")]


def compare(api: GitHub, repository: str, base: str, head: str) -> Comparison:
    # The files all come with the first page, so one commit a page is enough.
    return api.get(Comparison, f"/repos/{repository}/compare/{quote(base)}...{quote(head)}", per_page=1)


def compared_files(comparison: Comparison) -> list[File]:
    if len(comparison.files) >= MAX_COMPARED_FILES:
        raise CutOff(f"GitHub's comparison is cut off at {MAX_COMPARED_FILES} files")
    return comparison.files


def as_diff(files: Iterable[File], submodules: Collection[str]) -> Diff:
    """The API gives no file modes, so a submodule is a known one, or shows as one in its patch."""
    paths, gitlinks = set(), set()
    for file in files:
        paths |= {file.filename, file.previous_filename or file.filename}
        if (file.patch or "").partition("\n")[2][1:].startswith("Subproject commit "):
            gitlinks.add(file.filename)
    return Diff(sorted(paths), sorted(gitlinks | paths.intersection(submodules)))


def api_diff(api: GitHub, repository: str, event: str, payload: Payload, submodules: Collection[str]) -> Diff:
    if event == "merge_group":
        comparison = compare(api, repository, payload.base_ref or payload.base_sha, payload.head_sha)
        if comparison.status in ("behind", "identical"):  # The group has been merged since.
            comparison = compare(api, repository, payload.base_sha, payload.head_sha)
        files = compared_files(comparison)
    elif event == "push":
        forward = compare(api, repository, payload.base_sha, payload.head_sha)
        files = compared_files(forward)
        if forward.status not in ("ahead", "identical"):
            # A comparison starts at the merge base, and a force push also undoes what came after that.
            files = [*files, *compared_files(compare(api, repository, payload.head_sha, payload.base_sha))]
    else:
        files = list(api.pages(File, f"/repos/{repository}/pulls/{payload.number}/files"))
        if len(files) < (payload.changed_files or 0) or (len(files) >= MAX_PULL_REQUEST_FILES):
            raise CutOff(f"GitHub's list of the pull request's files is cut off at {len(files)}")
    return as_diff(files, submodules)
