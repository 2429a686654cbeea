"""Reads the filters of a step of dorny/paths-filter or tj-actions/changed-files, as each applies to a pull request."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

import yaml

from control_plane.actions.workflow_file import action_of, child, entries, items, parse_yaml, scalar, steps_of
from control_plane.errors import InputError, clip
from control_plane.gather.checkout.path_filters import (
    CHECKOUT,
    PATHS_FILTER,
    SUBMODULES_FILE,
    filter_file,
    inputs_of,
    read_filter_file,
)
from control_plane.workflow.adopt.draft.patterns import (
    EVERY_PATH,
    Untranslatable,
    check_quoted_names,
    from_all_of,
    from_any_of,
    from_ordered,
)

_VERSION = re.compile(r"v(\d+)(?:\.(\d+))?(?:\.(\d+))?")
_NEWEST = 1000  # A tag such as v3 moves to the newest version that starts with it.
_FIRST_WITH_EVERY = (3, 0, 2)
_FIRST_WITH_MICROMATCH = (36, 0, 0)
_MAX_ITEMS = 10_000  # Aliases can make a short text stand for a vast list.

# The inputs that are read here, and those that change neither a pull request's paths nor how they are matched.
_PATHS_FILTER_INPUTS = {"filters", "predicate-quantifier", "base", "ref", "token", "list-files", "initial-fetch-depth"}
_PATTERN_INPUTS = {"files", "files_ignore", "files_yaml", "files_ignore_yaml", "files_yaml_from_source_file"}
_CHANGED_FILES_INPUTS = _PATTERN_INPUTS | {
    *("token", "use_rest_api", "fetch_depth", "quotepath", "output_renamed_files_as_deleted_and_added"),
    *("separator", "json", "escape_json", "safe_output", "write_output_files", "output_dir"),
}
_ANY_FILE_OUTPUTS = ("any_changed", "any_modified")  # The first does not count deleted files.


@dataclass(frozen=True, kw_only=True)
class Filter:
    """One list of patterns, and the outputs of its step that are 'false' if no changed path matches it."""

    name: str
    outputs: tuple[str, ...]
    patterns: tuple[str, ...] = ()
    why_it_stays: str = ""  # If set, there are no patterns.


def filters_of(step: yaml.Node, job: yaml.Node, checkout: Path, folders: Collection[str]) -> list[Filter]:
    """Return a step's filters. Raise Untranslatable if a setting of the step rules them all out."""
    if child(job, "strategy"):
        raise Untranslatable("its job has a matrix")
    if action_of(step) == PATHS_FILTER:
        return _of_paths_filter(step, job, checkout, folders)
    return _of_changed_files(step, job, checkout, folders)


def _of_paths_filter(step: yaml.Node, job: yaml.Node, checkout: Path, folders: Collection[str]) -> list[Filter]:
    inputs = _known_inputs(step, _PATHS_FILTER_INPUTS, may_be_expressions=("base", "ref", "token"))
    if inputs.get("base") == "HEAD" or inputs.get("token") == "":
        raise Untranslatable("its `base` or `token` makes it look at other changes than the pull request's")
    quantifier = inputs.get("predicate-quantifier") or "some"
    if quantifier not in ("some", "every"):
        raise Untranslatable(f"its `predicate-quantifier` is {clip(quantifier, 40)!r}")
    if quantifier == "every" and (_version_of(step) or ()) < _FIRST_WITH_EVERY:
        raise Untranslatable("its version may be one before v3.0.2, which takes `every` for `some`")
    translate = from_all_of if quantifier == "every" else from_any_of

    text = _text_of_file(step, job, checkout) if filter_file(step) else inputs.get("filters", "")
    filters = []
    for name, node in _named_lists(text).items():
        filters.append(_filter(name, (name,), lambda node=node: translate(_texts_in(node), folders)))
    return filters


def _of_changed_files(step: yaml.Node, job: yaml.Node, checkout: Path, folders: Collection[str]) -> list[Filter]:
    inputs = _known_inputs(step, _CHANGED_FILES_INPUTS, may_be_expressions=_CHANGED_FILES_INPUTS - _PATTERN_INPUTS)
    if (_version_of(step) or _FIRST_WITH_MICROMATCH) < _FIRST_WITH_MICROMATCH:
        raise Untranslatable("versions before v36 match paths in another way")
    if (checkout / SUBMODULES_FILE).exists():
        raise Untranslatable("it also lists the changes inside submodules")
    _check_checkout(job)

    sees_quotes = inputs.get("quotepath", "").lower() != "false" and inputs.get("use_rest_api", "").lower() != "true"

    def translate(texts: list[str]) -> tuple[str, ...]:
        patterns = from_ordered(texts, folders)
        if sees_quotes:
            check_quoted_names(patterns)
        return patterns

    filters = []
    plain = _plain_patterns(inputs)
    if plain:
        filters.append(_filter("files", _ANY_FILE_OUTPUTS, lambda: translate(plain)))

    sources = [inputs.get("files_yaml", "")]
    if filter_file(step):
        sources.append(_text_of_file(step, job, checkout))
    taken = list(map(_named_lists, sources))
    ignored = _named_lists(inputs.get("files_ignore_yaml", ""))

    def patterns_of(name: str) -> tuple[str, ...]:
        texts = [text for lists in taken if name in lists for text in _texts_in(lists[name])]
        if name in ignored:
            texts += map(_negated, _texts_in(ignored[name]))
        return translate(texts)

    for name in dict.fromkeys(name for lists in (*taken, ignored) for name in lists):
        outputs = tuple(f"{name}_{output}" for output in _ANY_FILE_OUTPUTS)
        filters.append(_filter(name, outputs, lambda name=name: patterns_of(name)))
    return filters


def _plain_patterns(inputs: Mapping[str, str]) -> list[str]:
    """Return the patterns of `files` and `files_ignore`, in the order and spelling in which the action uses them."""
    texts = list(filter(None, inputs.get("files", "").split("\n")))
    texts += map(_negated, filter(None, inputs.get("files_ignore", "").split("\n")))
    texts = [f"{text}**" if text.endswith("/") else text for text in texts]
    return sorted(texts, key=lambda text: text != EVERY_PATH)


def _negated(text: str) -> str:
    return "!" + text.removeprefix("!")


def _filter(name: str, outputs: tuple[str, ...], translate: Callable[..., tuple[str, ...]]) -> Filter:
    try:
        return Filter(name=name, outputs=outputs, patterns=translate())
    except Untranslatable as reason:
        return Filter(name=name, outputs=outputs, why_it_stays=str(reason))


def _known_inputs(step: yaml.Node, known: Collection[str], may_be_expressions: Collection[str]) -> dict[str, str]:
    inputs = inputs_of(step)
    for name, value in inputs.items():
        if name not in known:
            raise Untranslatable(f"no rule stands for its input `{clip(name, 60)}`")
        if "${{" in value and name not in may_be_expressions:
            raise Untranslatable(f"its input `{name}` has an expression")
    return inputs


def _version_of(step: yaml.Node) -> tuple[int, ...] | None:
    """Return the version of a step's action, or None if it is pinned to a commit or a branch."""
    found = _VERSION.fullmatch(scalar(step, "uses").partition("@")[2].strip())
    if not found:
        return None
    return tuple(int(number or _NEWEST) for number in found.groups())


def _check_checkout(job: yaml.Node) -> None:
    for step in steps_of(job):
        if action_of(step) == CHECKOUT and not inputs_of(step).keys().isdisjoint(("ref", "repository", "path")):
            raise Untranslatable("its job checks out another commit or folder than the setup job does")


def _text_of_file(step: yaml.Node, job: yaml.Node, checkout: Path) -> str:
    _check_checkout(job)
    text = read_filter_file(checkout, filter_file(step))
    if text is None:
        raise Untranslatable(f"its file {clip(filter_file(step), 80)!r} cannot be read")
    return text


def _named_lists(text: str) -> dict[str, yaml.Node]:
    try:
        document = parse_yaml(text, "filters")
    except InputError:
        raise Untranslatable("its filters are not valid YAML") from None
    lists = entries(document)
    if document and (not lists or "<<" in lists):
        raise Untranslatable("its filters are not a plain table of lists")
    return lists


def _texts_in(top: yaml.Node) -> list[str]:
    """Return a filter's patterns in order. An alias may put one list into another."""
    texts: list[str] = []
    pending = [top]
    for _ in range(_MAX_ITEMS):
        if not pending:
            return texts
        node = pending.pop()
        if isinstance(node, yaml.MappingNode):
            raise Untranslatable("it asks how a file changed, as `added` or `modified` does")
        if isinstance(node, yaml.SequenceNode):
            pending += reversed(items(node))
        elif node.tag.startswith("!"):
            raise Untranslatable("YAML takes a pattern with ! and no quotes for a tag")
        else:
            texts.append(scalar(node))
    raise Untranslatable(f"it has more than {_MAX_ITEMS:,} patterns")
