"""A real git repository whose pack discovers its components."""

from support.running import cli, cli_plan
from support.workspace import Workspace

PACK = """
format = 2
discover = {discover}
outputs = {{ changed = "{{changed}}", affected = "{{affected}}" }}
jobs.test.run = "make test"
"""


class Monorepo(Workspace):
    """`discover` is TOML, such as '"cargo"'. `more_rules` follow the pack's own, and `pack` replaces them all."""

    def __init__(self, folder, files, discover='"cargo"', more_rules="", pack=None):
        (folder / "empty").mkdir()
        super().__init__(folder, checkout=folder / "empty")
        rules = pack or PACK.format(discover=discover) + more_rules
        self.base = self.commit({"core/old.c": None, "ci-rules/pack.toml": rules} | files)

    def branch(self, files):
        """Commit to a new branch from main. A file whose content is None is deleted."""
        self.git("checkout", "-B", "topic", "main")
        self.commit(files)

    def plan(self, files):
        """Return the plan of a branch with these changes."""
        self.branch(files)
        return cli_plan("--base", "main", cwd=self.root)

    def affected(self, files):
        """Return the components that a branch with these changes affects. Everything must be readable."""
        plan = self.plan(files)
        assert plan["warnings"] == []
        return affected_in(plan)

    def affected_by_paths(self, *paths):
        """Return the components that a dry run, which has no base, gives for some paths."""
        options = [word for path in paths for word in ("--changed", path)]
        return affected_in(cli_plan(*options, cwd=self.root))

    def cli(self, *arguments, **options):
        return cli(*arguments, cwd=self.root, **options)


def affected_in(plan):
    return set(filter(None, plan["outputs"]["affected"].split(",")))
