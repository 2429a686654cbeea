"""TheRock and its upstreams in the fake GitHub, for `bump`."""

from support.running import RULES, cli
from support.workspace import HOME

SYSTEMS, LIBRARIES, GDB = "rocm-systems", "rocm-libraries", "debug-tools/rocgdb/source"
ACTION, WORKFLOW = ".github/actions/ci-env/action.yml", ".github/workflows/therock-ci.yml"


def action_text(commit, run_id):
    return (
        "# Größe: the pins\r\noutputs:\r\n"
        f"  therock-ref:\r\n    value: {commit}  # keep me\r\n"
        f"  baseline-run-id:\r\n    value: '{run_id}'\r\n  other:\r\n    value: '11'\r\n"
    )


def workflow_text(commit):
    return f"""jobs:
  call:
    uses: ROCm/TheRock/.github/workflows/setup.yml@{commit} # pinned
  build:
    steps:
      - uses: actions/checkout@{"c" * 40}
        with:
          ref: "{commit}"
          repository: ROCm/TheRock
      - uses: actions/checkout@v5
        with: {{ repository: ROCm/other, ref: {"d" * 40} }}
      - uses: ROCm/TheRock/.github/actions/x@main
"""


class World:
    """Every pin is current, in both directions."""

    def __init__(self, github):
        self.github = github
        self.pins = {path: self.upstream(path).commit(spec.branch, {"name": path}) for path, spec in RULES.bump.items()}
        files = {path: ["gitlink", sha] for path, sha in self.pins.items()}
        self.first = self.home.commit("main", files | {"README.md": "x"})
        self.upstream(SYSTEMS).commit("develop", {WORKFLOW: workflow_text(self.first)})
        self.upstream(LIBRARIES).commit("develop", {ACTION: action_text(self.first, 11)})

    @property
    def home(self):
        return self.github.repos[HOME]

    def upstream(self, path):
        return self.github.repos[RULES.bump[path].upstream]

    def advance(self, path):
        return self.upstream(path).commit(RULES.bump[path].branch, {}, message=f"{len(self.upstream(path).commits)}")

    def land(self, *paths):
        """Moves main's pins to their upstreams' tips, in one commit."""
        tips = {path: ["gitlink", self.upstream(path).branches[RULES.bump[path].branch]] for path in paths}
        return self.home.commit("main", tips)

    def bump(self, *arguments, apply=True, status=0, env=None):
        self.github.requests.clear()
        command = ["bump", *arguments, "--repo", HOME, *["--apply"] * apply]
        return cli(*command, status=status, env=self.github.env | (env or {}))

    def state(self):
        return {name: (repo.branches, repo.pulls) for name, repo in self.github.repos.items()}


def open_pulls(repo):
    return [pull for pull in repo.pulls if pull["state"] == "open"]
