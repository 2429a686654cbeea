"""Makes real commits from trees that are plain data: each maps a path to its mode and content."""

import subprocess

FILE, SCRIPT, SUBMODULE = "100644", "100755", "160000"


class Commits:
    def __init__(self, root):
        self._root = root
        self.trees = {}  # By commit.

    def add(self, tree, *parents):
        message = str(len(self.trees))
        lines = ["commit refs/simulated", "mark :1", "committer test <test@example.com> 1700000000 +0000"]
        lines += [f"data {len(message)}", message]
        lines += [f"from {parent}" for parent in parents[:1]]
        lines += [f"merge {parent}" for parent in parents[1:]]
        lines.append("deleteall")
        for path, (mode, content) in tree.items():
            if mode == SUBMODULE:
                lines.append(f"M {mode} {content} {path}")
            else:
                lines += [f"M {mode} inline {path}", f"data {len(content.encode())}", content]
        lines += ["", "get-mark :1", ""]

        command = ["git", "fast-import", "--quiet", "--force"]
        done = subprocess.run(command, cwd=self._root, input="\n".join(lines), text=True, capture_output=True)
        assert done.returncode == 0, done.stderr
        sha = done.stdout.strip()
        self.trees[sha] = tree
        return sha

    def merged_tree(self, fork_point, main, head):
        """Return main's tree with the changes of a branch. Where both have changed a path, the branch wins."""
        old, new = self.trees[fork_point], self.trees[head]
        changes = {path: new.get(path) for path in old | new if old.get(path) != new.get(path)}
        return {path: item for path, item in (self.trees[main] | changes).items() if item}
