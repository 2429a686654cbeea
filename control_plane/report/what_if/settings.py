"""Lists the edits of a run's labels and inputs. Their number depends on the pack, and not on the run's labels."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from control_plane.model.catalog import TARGETS, Setting, choices_of
from control_plane.model.facts import FORCE_LABEL, PULL_REQUEST_EVENTS, Facts
from control_plane.model.given import input_slot, label_slot
from control_plane.model.value_types import SettingType
from control_plane.model.values import as_list, text
from control_plane.planning.planner import Evaluation
from control_plane.planning.request.declared_labels import declared_name
from control_plane.report.document import listed
from control_plane.report.proofs import how_to_force
from control_plane.report.what_if.edits import Edit, Effort, toggle_labels
from control_plane.report.what_if.mentions import Mentions, mentioned_anywhere

FEW = 3  # Values that no rule names act alike, so this many stand for all.
MAX_CHOICES = 12  # A text setting with no more choices than this is tried with each.


def _force_edits(evaluation: Evaluation) -> Iterator[Edit]:
    """Yield the edits that make a run use no proof if it uses one, or that let a forced run use them."""
    facts = evaluation.facts
    if facts.forced:
        yield Edit(words="unset the Action's input `force`", effort=Effort.INPUT, new_facts={"forced": False})
    elif FORCE_LABEL in facts.labels:
        yield toggle_labels(facts, [FORCE_LABEL])
    elif not evaluation.optimized.left_out and not evaluation.pruned.rows:
        return
    elif facts.event in PULL_REQUEST_EVENTS:
        yield toggle_labels(facts, [FORCE_LABEL])
    else:
        yield Edit(words=how_to_force(facts), effort=Effort.INPUT, new_facts={"forced": True})


class SettingEdits:
    """Lists the edits of labels and inputs that are worth trying. `subject` is the catalog entry asked about."""

    def __init__(self, evaluation: Evaluation, subject: str = "", inputs_never_passed: Collection[str] = ()) -> None:
        self._program = evaluation.program
        self._settings = evaluation.context.settings
        self._subject = subject
        self._inputs = [name for name in self._program.inputs if name not in inputs_never_passed]
        self._named_words = mentioned_anywhere(self._program).words | {subject.lower()}

    def of(self, evaluation: Evaluation, only: Mentions | None = None) -> Iterator[Edit]:
        """Yield the edits of a run's labels and then of its inputs, or just of those that `only` mentions."""
        facts = evaluation.facts
        if facts.event in PULL_REQUEST_EVENTS:
            names = [name for name in self._program.labels if only is None or self._is_mentioned(name, only)]
            yield from self._label_removals(facts, names)
            yield from self._label_additions(facts, names)
        yield from _force_edits(evaluation)
        for name in self._inputs:
            if only is None or input_slot(name) in only.slots:
                yield from self.of_input(evaluation, name)
        if evaluation.reused.unaffected and not (facts.assume_baseline or facts.baselines or facts.evidence):
            yield Edit(
                words="have a baseline (--assume-baseline)",
                effort=Effort.INPUT,
                new_facts={"assume_baseline": True, "baseline_error": ""},
            )

    def of_input(self, evaluation: Evaluation, name: str) -> Iterator[Edit]:
        """Yield the edits that unset one input, or give it another value."""
        given = evaluation.facts.inputs
        if name in given:
            others = {key: value for key, value in given.items() if key != name}
            yield Edit(words=f"unset {name.upper()}", effort=Effort.INPUT, new_facts={"inputs": others})

        current = text(evaluation.context.settings.values[input_slot(name)])
        for value in self._input_values(evaluation, name):
            if value != current:
                yield Edit(
                    words=f"set {name.upper()}={value}",
                    effort=Effort.INPUT,
                    new_facts={"inputs": {**given, name: value}},
                    names_subject=value == self._subject,
                )

    def meaningful_labels(self, labels: Sequence[str]) -> list[str]:
        """Return the labels that may mean something to the pack, and just a few of each kind of the others."""
        kept: list[str] = []
        for name, alike in self._by_declared_name(labels).items():
            meaningless = sorted(self._meaningless(name, alike))
            kept += set(alike).difference(meaningless[FEW + 1 :])
        return sorted(kept)

    def _meaningless(self, name: str, labels: list[str]) -> list[str]:
        """Return those labels of one declared name that are not among its values, and that no rule names."""
        known = set()
        if name:
            declared = self._program.labels[name]
            if declared.adds_target:
                return []
            for choice in choices_of(declared.setting, self._settings.catalogs):
                known.add(name.removesuffix("*") + choice.lower())
        return [label for label in labels if label not in known and not self._is_named(name, label)]

    def _by_declared_name(self, labels: Sequence[str]) -> dict[str, list[str]]:
        by_name: dict[str, list[str]] = {}
        for label in labels:
            name = declared_name(self._program, self._settings.names, label)
            by_name.setdefault(name, []).append(label)
        return by_name

    def _is_mentioned(self, name: str, mentions: Mentions) -> bool:
        fact = self._program.labels[name].fact
        slots = {label_slot(fact), label_slot(fact, for_platform=True)}
        return name in mentions.words or not slots.isdisjoint(mentions.slots)

    def _is_named(self, name: str, label: str) -> bool:
        """Tell whether a rule or the question names a label, or the value in it."""
        value = label.removeprefix(name.removesuffix("*"))
        return label in self._named_words or (bool(value) and value in self._named_words)

    def _label_removals(self, facts: Facts, names: list[str]) -> Iterator[Edit]:
        for name, alike in self._by_declared_name(facts.labels).items():
            are_few = len(alike) <= FEW
            for label in alike:
                if (name in names and are_few) or self._is_named(name, label):
                    yield toggle_labels(facts, [label])
            if name in names and len(alike) > 1:
                words = f"remove every label like {alike[0]}"
                if are_few:
                    words = f"remove the labels {listed(alike)}"
                yield replace(toggle_labels(facts, alike), words=words)

    def _label_additions(self, facts: Facts, names: list[str]) -> Iterator[Edit]:
        for name in names:
            if not name.endswith("*"):
                if name not in facts.labels:
                    yield toggle_labels(facts, [name])
                continue
            prefix = name.removesuffix("*")
            for value in self._values_to_try(self._program.labels[name].setting, prefix):
                label = prefix + value.lower()
                if label not in facts.labels:
                    yield toggle_labels(facts, [label], names_subject=value == self._subject)

    def _input_values(self, evaluation: Evaluation, name: str) -> list[str]:
        setting = self._program.inputs[name]
        if setting.type is SettingType.BOOLEAN:
            return ["true", "false"]
        if setting.type in (SettingType.TEXT, SettingType.URL):
            return self._values_to_try(setting)
        if setting.type is SettingType.LIST:
            return self._longer_lists(evaluation, name)
        return []

    def _longer_lists(self, evaluation: Evaluation, name: str) -> list[str]:
        """Return values for an input that is a list, each with one more item than it has now."""
        setting = self._program.inputs[name]
        items = as_list(evaluation.context.settings.values[input_slot(name)])
        names_targets = setting.catalog == TARGETS and not setting.catalog_key
        if names_targets and not items:
            # Such an input replaces the default targets, so to add one it must name those too.
            items = evaluation.outline.targets.selected.get(setting.platform, ())

        values = []
        for item in self._values_to_try(setting):
            if item not in items:
                values.append(",".join([*items, item]))
        if names_targets:
            values.append("none")
        return values

    def _values_to_try(self, setting: Setting, label_prefix: str = "") -> list[str]:
        """Return the subject if it is among a setting's choices. If not, return a few, and all that rules name."""
        choices = list(choices_of(setting, self._settings.catalogs))
        if setting.catalog and self._subject in choices:
            return [self._subject]
        if setting.type is SettingType.TEXT and len(choices) <= MAX_CHOICES:
            return choices

        sample_size = 1 if setting.catalog else FEW
        values = choices[:sample_size]
        for choice in choices[sample_size:]:
            word = choice.lower()
            if word in self._named_words or label_prefix + word in self._named_words:
                values.append(choice)
        return values
