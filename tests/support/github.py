"""A stateful GitHub: repositories with commits, pull requests, workflow runs and releases."""

import base64
import datetime
import hashlib
import io
import json
import re
import subprocess
import zipfile
from collections import defaultdict
from functools import cache
from urllib.parse import unquote, urlencode

from support import openapi
from support.servers import Server

BOT = "bump-bot"
LONG_AGO = "2020-01-01T00:00:00Z"
ROUTES = []
TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d")


def ago(**span):
    return (datetime.datetime.now(datetime.UTC) - datetime.timedelta(**span)).strftime("%Y-%m-%dT%H:%M:%SZ")


def digest(value):
    return hashlib.sha1(json.dumps(value, sort_keys=True).encode()).hexdigest()


def older(text, age):
    """Move each time in a text into the past."""
    return TIME.sub(lambda found: (datetime.datetime.fromisoformat(found[0]) - age).isoformat(), text)


def zipped(files):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as folder:
        for file, content in files.items():
            folder.writestr(file, content)
    return archive.getvalue()


class Refusal(Exception):
    pass


class Repo:
    """Trees map a path to its text, or to ["gitlink", sha]."""

    def __init__(self):
        self.commits, self.trees, self.branches, self.pulls = {}, {}, {}, []
        self.runs, self.releases, self.default = [], [], "main"
        self.private = False
        self.unlisted = set()  # The ids of the runs that a stale list lacks.
        self.labels = None  # The labels that it has, if the token may not create others.
        self.archives = []  # An artifact's id is its place in this list, counted from 1.
        self.archive_ages = defaultdict(datetime.timedelta)  # By id, how much time `pass_time` has added.

    def store(self, tree, parents, message, author, committer=None, sha=None, date=None):
        self.trees[digest(tree)] = tree
        commit = {"tree": digest(tree), "parents": parents, "message": message}
        commit |= {"author": author, "committer": committer or author}
        self.commits[sha := sha or digest(commit)] = commit | {"date": date or ago(minutes=1)}
        return sha

    def commit(self, branch, files, *, parent=None, message="change", author="maintainer", **more):
        parent = parent or self.branches.get(branch)
        tree = {
            path: item for path, item in ((self.tree(parent) if parent else {}) | files).items() if item is not None
        }
        self.branches[branch] = self.store(tree, [parent] * bool(parent), message, author, **more)
        return self.branches[branch]

    def resolve(self, name):
        if (sha := self.branches.get(name, name)) not in self.commits:
            raise Refusal(404, "Not Found")
        return sha

    def tree(self, name):
        return self.trees[self.commits[self.resolve(name)]["tree"]]

    def history(self, name):
        found = [self.resolve(name)]
        while parents := self.commits[found[-1]]["parents"]:
            found.append(parents[0])
        return found

    def open_pull(self, head, title="A change", *, base="main", author=BOT, labels=(), **more):
        pull = {"number": len(self.pulls) + 1, "head": head, "base": base, "title": title, "author": author}
        self.pulls.append(
            pull | {"labels": list(labels), "state": "open", "comments": [], "files": [], "body": ""} | more
        )
        return self.pulls[-1]

    def pull(self, number):
        if not 0 < int(number) <= len(self.pulls):
            raise Refusal(404, "Not Found")
        return self.pulls[int(number) - 1]

    def add_run(self, run_id, sha, *, hours=1, workflow="multi_arch_ci.yml", jobs=(), source=None, **fields):
        run = {"id": run_id, "head_sha": sha, "event": "push", "status": "completed", "conclusion": "success"}
        run |= {"head_branch": "main", "created_at": ago(hours=hours)} | fields
        self.runs.append({"run": run, "workflow": workflow, "jobs": jobs, "source": source, "artifacts": []})
        return self.runs[-1]

    def run(self, run_id):
        if not (found := [entry for entry in self.runs if entry["run"]["id"] == int(run_id)]):
            raise Refusal(404, "Not Found")
        return found[0]

    def add_artifact(self, run_id, name, files, **fields):
        """`files` maps names to their content, or is the bytes of the whole archive."""
        self.archives.append(files if isinstance(files, bytes) else zipped(files))
        artifact = {"id": len(self.archives), "name": name, "size_in_bytes": len(self.archives[-1]), "expired": False}
        entry = self.run(run_id)
        entry["artifacts"].append(artifact | {"created_at": after_start(entry["run"], 1)} | fields)

    def archive(self, artifact_id):
        archive, age = self.archives[artifact_id - 1], self.archive_ages[artifact_id]
        if not age or not zipfile.is_zipfile(io.BytesIO(archive)):
            return archive
        with zipfile.ZipFile(io.BytesIO(archive)) as folder:
            return zipped({file: older(folder.read(file).decode(), age) for file in folder.namelist()})

    def pass_time(self, **span):
        """Make all runs older, with their jobs, their artifacts and the times that those hold."""
        age = datetime.timedelta(**span)
        for entry in self.runs:
            timed_jobs = [job for job in entry["jobs"] if isinstance(job, dict)]
            for item in (entry["run"], *timed_jobs, *entry["artifacts"]):
                item |= {key: older(value, age) for key, value in item.items() if key.endswith("_at") and value}
            for artifact in entry["artifacts"]:
                self.archive_ages[artifact["id"]] += age


def route(method, template, status=200, key=None):
    """`key` marks a paged list, and names the field that holds it in an object."""
    template = template if template == "/user" else "/repos/{owner}/{repo}" + template
    pattern = re.sub(r"\{(\w+)\}", lambda m: "(.*)" if m[1] in ("path", "ref", "basehead") else "([^/]+)", template)

    def register(handler):
        ROUTES.append((method, template, re.compile(pattern), status, key, handler))
        return handler

    return register


class FakeGitHub(Server):
    def __init__(self):
        self.repos = defaultdict(Repo)
        self.requests, self.tokens, self.violations = [], set(), []
        self.name = ""  # Of the repository that the last request was for.
        self.login = BOT
        self.checks_answers = openapi.DESCRIPTION.exists()  # That is most of the time that a request takes.
        self.logins = {}  # By token, where they differ from `login`.
        self.renamed = {}  # From a repository's old name to its present one.
        # Given (number, method, path), each may return a reply to send in place of the true one.
        self.before = self.after = lambda *_: None

    @property
    def env(self):
        return {"GITHUB_API_URL": self.url, "GITHUB_TOKEN": "secret-token"}

    @property
    def writes(self):
        return [request for request in self.requests if request[0] != "GET"]

    def answer(self, method, path, query, headers, body):
        if found := re.fullmatch(r"/blobs/(.+)/(\d+)", path):  # Stands for the other host that downloads come from.
            if "Authorization" in headers:
                self.violations.append("the token followed a redirect")
            return 200, {}, self.repos[found[1]].archive(int(found[2]))
        self.requests.append((method, path))
        self.tokens.add(headers.get("Authorization"))
        self.login = self.logins.get(headers.get("Authorization", "").removeprefix("token "), self.login)
        request = (len(self.requests), method, path)
        if reply := self.before(*request):
            return reply
        if (name := "/".join(path.split("/")[2:4])) in self.renamed:
            address = f"{self.url}{path.replace(name, self.renamed[name], 1)}?{urlencode(query)}"
            return error(301 if method == "GET" else 307, "Moved Permanently", Location=address.removesuffix("?"))
        try:
            reply = self._serve(method, path, query, json.loads(body or "null"))
        except Refusal as refusal:
            reply = error(*refusal.args)
        except Exception as problem:
            self.violations.append(f"{method} {path}: {problem!r}"[:1000])
            reply = error(400, "the fake failed")
        return self.after(*request) or reply

    def _serve(self, method, path, query, body):
        _, template, pattern, status, key, handler = next(r for r in ROUTES if r[0] == method and r[2].fullmatch(path))
        parts = [unquote(part) for part in pattern.fullmatch(path).groups()]
        self.name, self.query, self.body = "/".join(parts[:2]), query, body
        if parts and self.name not in self.repos:
            raise Refusal(404, "Not Found")
        data, headers = handler(self, self.repos.get(self.name), *parts[2:]), {"Content-Type": "application/json"}
        if status == 302:
            return status, {"Location": data}, b""
        if key is not None:
            size, page, total = min(int(query.get("per_page", 30)), 100), int(query.get("page", 1)), len(data)
            if page * size < total:
                headers["Link"] = f'<{self.url}{path}?{urlencode(query | {"page": page + 1})}>; rel="next"'
            data = data[(page - 1) * size : page * size]
            data = {"total_count": total, key: data} if key else data
        text = "" if data is None else json.dumps(data)
        if self.checks_answers:
            openapi.check_request(method, template, query, body)
            text = openapi.checked_answer(method, template, status, text)
        return status, headers, text.encode()

    def show_pull(self, repo, pull):
        source = pull.get("source", self.name)
        return {
            **{key: pull[key] for key in ("number", "title", "state")},
            "created_at": pull.get("created_at", LONG_AGO),
            "user": {"login": pull["author"]},
            "draft": pull.get("draft", False),
            "labels": [{"name": label} for label in pull["labels"]],
            "head": {
                "ref": pull["head"],
                "sha": pull.get("sha") or repo.branches.get(pull["head"], "a" * 40),
                "repo": {"full_name": source},
            },
            "base": {"ref": pull["base"], "sha": repo.branches.get(pull["base"], ""), "repo": {"full_name": self.name}},
        }


def error(status, message, **headers):
    return (
        status,
        {name.replace("_", "-"): value for name, value in headers.items()},
        json.dumps({"message": message}).encode(),
    )


def show_commit(repo, sha):
    commit = repo.commits[sha]
    shown = {"sha": sha, "commit": {"message": commit["message"]}}
    for role in ("author", "committer"):
        # A person is a login, or an address that belongs to no account.
        has_account = "@" not in commit[role]
        shown[role] = {"login": commit[role]} if has_account else None
        shown["commit"][role] = {"email": f"{commit[role]}@users.example.com" if has_account else commit[role]}
    return shown


def show_ref(repo, branch):
    return {"ref": f"refs/heads/{branch}", "object": {"sha": repo.branches[branch], "type": "commit"}}


@route("GET", "/user")
def user(server, _):
    if server.login.endswith("[bot]"):
        raise Refusal(403, "Resource not accessible by integration")
    return {"login": server.login}


@route("GET", "")
def repository(server, repo):
    return {"full_name": server.name, "default_branch": repo.default, "private": repo.private}


@route("GET", "/git/ref/{ref}")
def get_ref(server, repo, ref):
    repo.resolve(branch := ref.removeprefix("heads/"))
    return show_ref(repo, branch)


@route("GET", "/git/matching-refs/{ref}")
def matching_refs(server, repo, prefix):
    return [show_ref(repo, branch) for branch in sorted(repo.branches) if f"heads/{branch}".startswith(prefix)]


@cache
def is_valid_ref(ref):
    return subprocess.run(["git", "check-ref-format", ref]).returncode == 0


@route("POST", "/git/refs", 201)
def create_ref(server, repo):
    if (branch := server.body["ref"].removeprefix("refs/heads/")) in repo.branches:
        raise Refusal(422, "Reference already exists")
    if not is_valid_ref(server.body["ref"]):
        raise Refusal(422, f"{server.body['ref']} is not a valid ref name.")
    repo.branches[branch] = repo.resolve(server.body["sha"])
    return show_ref(repo, branch)


@route("DELETE", "/git/refs/{ref}", 204)
def delete_ref(server, repo, ref):
    if repo.branches.pop(branch := ref.removeprefix("heads/"), None) is None:
        raise Refusal(422, "Reference does not exist")
    for pull in repo.pulls:
        if branch in (pull["head"], pull["base"]) and "source" not in pull:
            pull["state"] = "closed"


@route("GET", "/git/commits/{commit_sha}")
def get_commit(server, repo, sha):
    commit = repo.commits[repo.resolve(sha)]
    return {"sha": sha, "tree": {"sha": commit["tree"]}, "committer": {"date": commit["date"]}}


@route("POST", "/git/trees", 201)
def create_tree(server, repo):
    tree = dict(repo.trees[server.body["base_tree"]]) if "base_tree" in server.body else {}
    for entry in server.body["tree"]:
        tree[entry["path"]] = ["gitlink", entry["sha"]] if entry["mode"] == "160000" else entry["content"]
    repo.trees[digest(tree)] = tree
    return {"sha": digest(tree)}


@route("POST", "/git/commits", 201)
def create_commit(server, repo):
    body = server.body
    author, committer = server.login, "web-flow" if server.login.endswith("[bot]") else None
    if "author" in body:
        author, committer = body["author"]["email"], body.get("committer", body["author"])["email"]
    return {"sha": repo.store(repo.trees[body["tree"]], body["parents"], body["message"], author, committer)}


def show_blob(text):
    return {"sha": digest(text), "encoding": "base64", "content": base64.encodebytes(text.encode()).decode()}


@route("GET", "/git/blobs/{file_sha}")
def blob(server, repo, sha):
    return next(show_blob(item) for tree in repo.trees.values() for item in tree.values() if digest(item) == sha)


@route("GET", "/contents/{path}")
def contents(server, repo, path):
    tree = repo.tree(server.query["ref"])
    if isinstance(item := tree.get(path), list):
        return {"type": "submodule", "sha": item[1], "submodule_git_url": ""}
    if item is not None:
        omitted = {"encoding": "none", "content": ""} if len(item) > 2**20 else {}
        return {"type": "file"} | show_blob(item) | omitted
    if names := [name.rpartition("/")[2] for name in tree if name.rpartition("/")[0] == path]:
        return [{"type": "file", "name": name} for name in names]
    raise Refusal(404, "Not Found")


@route("GET", "/commits", key="")
def commits(server, repo):
    history = repo.history(server.query["sha"])
    if path := server.query.get("path"):
        states = [repo.tree(sha).get(path) for sha in history] + [None]
        history = [sha for index, sha in enumerate(history) if states[index] != states[index + 1]]
    return [show_commit(repo, sha) for sha in history]


@route("GET", "/compare/{basehead}")
def compare(server, repo, ends):
    base, head = map(repo.history, ends.split("..."))
    ahead, behind = [sha for sha in head if sha not in base], [sha for sha in base if sha not in head]
    if ahead == head:
        raise Refusal(404, f"No common ancestor between {base[0]} and {head[0]}.")
    fork = head[len(ahead)]
    oldest_first = ahead[::-1]
    listed = oldest_first[: int(server.query["per_page"])] if "per_page" in server.query else oldest_first[-250:]
    old, new = repo.tree(fork), repo.tree(head[0])
    return {
        "status": ("identical", "ahead", "behind", "diverged")[bool(ahead) + 2 * bool(behind)],
        "total_commits": len(ahead),
        "commits": [show_commit(repo, sha) for sha in listed],
        "merge_base_commit": show_commit(repo, fork),
        "files": [{"filename": path} for path in sorted(old | new) if old.get(path) != new.get(path)][:300],
    }


@route("GET", "/pulls", key="")
def pulls(server, repo):
    owner, _, head = server.query.get("head", "").partition(":")
    found = (
        pull
        for pull in reversed(repo.pulls)
        if server.query["state"] in ("all", pull["state"])
        and head in ("", pull["head"])
        and owner in ("", pull.get("source", server.name).partition("/")[0])
        and server.query.get("base") in (None, pull["base"])
    )
    return [server.show_pull(repo, pull) for pull in found]


@route("POST", "/pulls", 201)
def create_pull(server, repo):
    body = server.body
    repo.resolve(body["head"])
    if any((p["head"], p["state"]) == (body["head"], "open") and "source" not in p for p in repo.pulls):
        raise Refusal(422, "A pull request already exists")
    if len(body["body"]) > 65536:
        raise Refusal(422, "body is too long (maximum is 65536 characters)")
    pull = repo.open_pull(body["head"], body["title"], base=body["base"], author=server.login, body=body["body"])
    return server.show_pull(repo, pull)


@route("GET", "/pulls/{pull_number}")
def get_pull(server, repo, number):
    return server.show_pull(repo, repo.pull(number)) | {"changed_files": len(repo.pull(number)["files"])}


@route("PATCH", "/pulls/{pull_number}")
def update_pull(server, repo, number):
    repo.pull(number)["state"] = server.body["state"]
    return server.show_pull(repo, repo.pull(number))


@route("GET", "/pulls/{pull_number}/files", key="")
def pull_files(server, repo, number):
    return [{"filename": file} if isinstance(file, str) else file for file in repo.pull(number)["files"][:3000]]


@route("GET", "/issues/{issue_number}/labels", key="")
def labels(server, repo, number):
    return [{"name": label} for label in repo.pull(number)["labels"]]


@route("POST", "/issues/{issue_number}/labels")
def add_labels(server, repo, number):
    if repo.labels is not None and not set(server.body["labels"]) <= set(repo.labels):
        raise Refusal(403, "You do not have permission to create labels on this repository.")
    repo.pull(number)["labels"] = sorted({*repo.pull(number)["labels"], *server.body["labels"]})
    return labels(server, repo, number)


@route("GET", "/labels/{name}")
def get_label(server, repo, name):
    if repo.labels is not None and name not in repo.labels:
        raise Refusal(404, "Not Found")
    return {"name": name}


@route("GET", "/issues/{issue_number}/comments", key="")
def comments(server, repo, number):
    return [{"body": body} for body in repo.pull(number)["comments"]]


@route("POST", "/issues/{issue_number}/comments", 201)
def add_comment(server, repo, number):
    repo.pull(number)["comments"].append(server.body["body"])
    return {"body": server.body["body"]}


def workflow_id(entry):
    return int(digest(entry["workflow"])[:6], 16)


def show_run(server, entry):
    source = {"full_name": entry["source"] or server.name}
    url = f"https://github.example/{server.name}/actions/runs/{entry['run']['id']}"
    return (
        {"workflow_id": workflow_id(entry), "run_attempt": 1, "html_url": url}
        | entry["run"]
        | {"head_repository": source}
    )


@route("GET", "/actions/runs", key="workflow_runs")
def all_runs(server, repo):
    return [show_run(server, entry) for entry in reversed(repo.runs)]


@route("GET", "/actions/runs/{run_id}")
def get_run(server, repo, run_id):
    return show_run(server, repo.run(run_id))


@route("GET", "/actions/runs/{run_id}/artifacts", key="artifacts")
def run_artifacts(server, repo, run_id):
    return repo.run(run_id)["artifacts"]


@route("GET", "/actions/artifacts/{artifact_id}/{archive_format}", 302)
def download_artifact(server, repo, artifact_id, _):
    return f"{server.url}/blobs/{server.name}/{artifact_id}?sig=hush"


@route("GET", "/actions/workflows/{workflow_id}/runs", key="workflow_runs")
def workflow_runs(server, repo, workflow):
    """It filters by branch and commit only, so that the planner's own checks of the rest are tested."""
    wanted = {"head_branch": server.query.get("branch"), "head_sha": server.query.get("head_sha")}
    return [
        show_run(server, entry)
        for entry in repo.runs
        if workflow in (entry["workflow"], str(workflow_id(entry)))
        and entry["run"]["id"] not in repo.unlisted
        and all(value in (None, entry["run"][key]) for key, value in wanted.items())
    ]


@route("GET", "/actions/runs/{run_id}/jobs", key="jobs")
def run_jobs(server, repo, run_id):
    jobs = next(entry["jobs"] for entry in repo.runs if entry["run"]["id"] == int(run_id))
    run = repo.run(run_id)["run"]
    return [show_job(server, run, job) for job in jobs]


def after_start(run, seconds):
    start = datetime.datetime.fromisoformat(run.get("run_started_at", run["created_at"]))
    return (start + datetime.timedelta(seconds=seconds)).strftime("%Y-%m-%dT%H:%M:%SZ")


def show_job(server, run, job):
    """A job is a name and a conclusion, or GitHub's own fields. By default `setup` takes the first two seconds."""
    fields = job if isinstance(job, dict) else {"name": job[0], "conclusion": job[1]}
    start = 0 if fields["name"].split(" / ")[-1] == "setup" else 2
    shown = {
        "started_at": after_start(run, start),
        "completed_at": fields["conclusion"] and after_start(run, start + 2),
        "html_url": f"https://github.example/{server.name}/actions/runs/{run['id']}/job/{digest(fields['name'])[:6]}",
    }
    return shown | fields


@route("GET", "/releases", key="")
def releases(server, repo):
    return repo.releases


@route("GET", "/releases/assets/{asset_id}")
def get_asset(server, repo, asset_id):
    for asset in (asset for release in repo.releases for asset in release["assets"] if asset["id"] == int(asset_id)):
        return asset
    raise Refusal(404, "Not Found")


@route("DELETE", "/releases/assets/{asset_id}", 204)
def delete_asset(server, repo, asset_id):
    asset = get_asset(server, repo, asset_id)
    next(release for release in repo.releases if asset in release["assets"])["assets"].remove(asset)


@route("DELETE", "/releases/{release_id}", 204)
def delete_release(server, repo, release_id):
    repo.releases.remove(next(release for release in repo.releases if release["id"] == int(release_id)))
