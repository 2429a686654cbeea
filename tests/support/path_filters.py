"""Does what GitHub's path filters, dorny/paths-filter and tj-actions/changed-files do, without the product's code."""

import json
import re
import subprocess
from pathlib import Path

import yaml

_GITHUB_TOKEN = re.compile(r"(?:^|(?<=/))\*\*/|\*\*|\[[^\]]*\]|.")
_GITHUB_MEANINGS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "?", "+": "+"}


def matches(pattern, name):
    """Match as GitHub's table of filter patterns describes it."""
    parts = []
    for token in _GITHUB_TOKEN.findall(pattern):
        parts.append(token if token.startswith("[") else _GITHUB_MEANINGS.get(token, re.escape(token)))
    return re.fullmatch("".join(parts), name) is not None


def selects(patterns, name):
    """Tell whether the last pattern that matches a name is one without `!`."""
    matching = [pattern for pattern in patterns if matches(pattern.removeprefix("!"), name)]
    return bool(matching) and not matching[-1].startswith("!")


def passes_path_filter(filters, paths):
    if "paths" in filters:
        return any(selects(filters["paths"], path) for path in paths)
    if "paths-ignore" in filters:
        return not all(selects(filters["paths-ignore"], path) for path in paths)
    return True


class PlainLibrary:
    """Stands in for the actions' libraries. It is right for names, `FOLDER/**` and `**/*.ENDING`."""

    def picomatch(self, pattern, paths):
        return [path for path in paths if matches(pattern.removeprefix("!"), path) != pattern.startswith("!")]

    def micromatch(self, patterns, paths):
        if all(pattern.startswith("!") for pattern in patterns):
            patterns = ["**", *patterns]
        return [path for path in paths if selects(patterns, path)]


class NodeLibrary:
    """The real picomatch and micromatch, with the actions' options, from a folder in which npm has installed them."""

    def __init__(self, folder):
        command = ["node", Path(__file__).with_suffix(".cjs"), Path(folder).resolve()]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8")

    def close(self):
        self._process.communicate()

    def picomatch(self, pattern, paths):
        return self._ask(pattern=pattern, paths=paths)

    def micromatch(self, patterns, paths):
        return self._ask(patterns=patterns, paths=paths)

    def _ask(self, **question):
        print(json.dumps(question), file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())


def filter_outputs(step, files, root, library):
    """Return the flags that a step of either action puts out for some changed files, or None for any other step."""
    action = step.get("uses", "").partition("@")[0]
    if action == "dorny/paths-filter":
        flags = _paths_filter(step["with"], files, root, library)
    elif action == "tj-actions/changed-files":
        flags = _changed_files(step.get("with", {}), files, root, library)
    else:
        return None
    return {name: json.dumps(flag) for name, flag in flags.items()}


def _paths_filter(inputs, files, root, library):
    text = inputs["filters"].strip()
    if "\n" not in text and ":" not in text:
        text = (root / text).read_text()
    combine = set.intersection if inputs.get("predicate-quantifier") == "every" else set.union
    flags = {}
    for name, rules in yaml.safe_load(text).items():
        found = []
        for rule in _flat(rules):
            by_status = rule if isinstance(rule, dict) else {"added|modified|deleted": rule}
            for statuses, pattern in by_status.items():
                found.append(set(library.picomatch(pattern, [path for path in files if files[path] in statuses])))
        flags[name] = bool(combine(*found))
    return flags


def _changed_files(inputs, files, root, library):
    plain = [*inputs.get("files", "").split(), *map(_negated, inputs.get("files_ignore", "").split())]
    plain = [f"{pattern}**" if pattern.endswith("/") else pattern for pattern in plain]
    lists = {"": sorted(plain, key=lambda pattern: pattern != "**")} if plain else {}
    text = inputs.get("files_yaml", "")
    if "files_yaml_from_source_file" in inputs:
        text = (root / inputs["files_yaml_from_source_file"]).read_text()
    for name, patterns in (yaml.safe_load(text) or {}).items():
        lists[f"{name}_"] = _flat(patterns)
    for name, patterns in (yaml.safe_load(inputs.get("files_ignore_yaml", "")) or {}).items():
        lists.setdefault(f"{name}_", []).extend(map(_negated, _flat(patterns)))

    flags = {}
    remaining = [path for path in files if files[path] != "deleted"]
    for prefix, patterns in lists.items():
        for word, paths in (("changed", remaining), ("modified", list(files))):
            found = library.micromatch(patterns, paths)
            flags[f"{prefix}any_{word}"] = bool(found)
            flags[f"{prefix}only_{word}"] = bool(found) and len(found) == len(paths)
    return flags


def _negated(pattern):
    return "!" + pattern.removeprefix("!")


def _flat(value):
    return [item for part in value for item in _flat(part)] if isinstance(value, list) else [value]
