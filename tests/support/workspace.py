"""A real git repository, and the setup step run in it as Actions would."""

import json
import shutil
import subprocess
from types import SimpleNamespace

from support.running import BIN, ROOT, execute, read_outputs, write

HOME = "ROCm/TheRock"


class Workspace:
    def __init__(self, folder, checkout=ROOT / "tests/checkout"):
        self.folder, self.root = folder, folder / "repository"
        shutil.copytree(checkout, self.root, copy_function=shutil.copyfile)
        self.root.chmod(0o755)
        self.git("init", "-b", "main")
        self.git("config", "uploadpack.allowAnySHA1InWant", "true")
        self.base = self.commit({"README.md": "read me", "core/old.c": "int old;\n" * 20})

    def git(self, *arguments):
        command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", *arguments]
        return subprocess.run(command, cwd=self.root, check=True, capture_output=True, text=True).stdout.strip()

    def commit(self, files=None, gitlinks=None):
        for name, content in (files or {}).items():
            if content is None:
                (self.root / name).unlink()
            else:
                write(self.root / name, content)
        self.git("add", "-A")
        for path, sha in (gitlinks or {}).items():
            (self.root / path).mkdir(parents=True, exist_ok=True)
            self.git("update-index", "--add", "--cacheinfo", f"160000,{sha},{path}")
        self.git("commit", "--allow-empty", "-m", "change")
        return self.git("rev-parse", "HEAD")

    def pull_request(self, files=None, gitlinks=None, *, labels=(), branch="topic", source=HOME):
        """Commits to a branch, checks out its merge with main, and returns the payload."""
        self.git("checkout", "-B", "topic", "main")
        head = self.commit(files, gitlinks)
        self.git("checkout", "--detach", "main")
        self.git("merge", "--no-ff", "topic", "-m", "merge")
        pull = {
            "number": 7,
            "labels": [{"name": label} for label in labels],
            "base": {"ref": "main", "sha": self.git("rev-parse", "main"), "repo": {"full_name": HOME}},
            "head": {"ref": branch, "sha": head, "repo": source and {"full_name": source}},
        }
        return {"action": "synchronize", "number": 7, "pull_request": pull, "repository": {"full_name": HOME}}

    def clone(self, *more_options, depth=None):
        """Goes on in a clone of what is checked out."""
        self.git("branch", "-f", "checked-out")
        options = [f"--depth={depth}"] if depth else ["--single-branch"]
        self.git("clone", *options, *more_options, "-b", "checked-out", self.root.as_uri(), str(self.folder / "clone"))
        self.root = self.folder / "clone"

    def environment(self, event, payload, **variables):
        return {
            "GITHUB_ACTIONS": "true",
            "GITHUB_EVENT_NAME": event,
            "GITHUB_EVENT_PATH": str(write(self.folder / "event.json", payload)),
            "GITHUB_OUTPUT": str(write(self.folder / "output", "")),
            "GITHUB_STEP_SUMMARY": str(write(self.folder / "summary", "")),
            "GITHUB_REPOSITORY": HOME,
            "GITHUB_RUN_ID": "42",
            "GITHUB_WORKSPACE": str(self.root),
        } | variables

    def configure(self, event, payload, status=0, cwd=None, **variables):
        done = execute(
            [BIN / "configure_multi_arch_ci"], status=status, cwd=cwd, env=self.environment(event, payload, **variables)
        )
        outputs, summary = read_outputs(self.folder / "output"), (self.folder / "summary").read_text()
        result = SimpleNamespace(outputs=outputs, summary=summary, log=done.stdout + done.stderr)
        if status:
            assert outputs == {}
        elif "plan" in outputs:
            result.plan = json.loads(outputs["plan"])
            result.facts = json.loads(summary.partition("```json\n")[2].partition("\n```")[0])
            result.paths = result.facts.get("changed_paths")
            result.warnings = "\n".join(result.plan["warnings"])
        return result
