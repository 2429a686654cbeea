"""Every key of the rules, with its type and its description. Loading, the JSON Schema and the reference read this.

A type is one of `text`, `boolean`, `number`, `texts` (one or a list), `value`, `condition`, `minutes`, `runner` and
`any`, or the name of a section. `[NAME]` is a list of that type, and `{NAME}` a table of it with names of the pack's.
"""

from dataclasses import dataclass

from control_plane.model.discovery import ECOSYSTEMS
from control_plane.model.expressions import Spelling
from control_plane.model.paths import STATUSES, PushBase
from control_plane.model.value_types import SettingType


@dataclass(frozen=True)
class Key:
    type: str
    description: str
    choices: tuple[str, ...] = ()


@dataclass(frozen=True)
class Section:
    noun: str  # What messages call it.
    description: str
    keys: dict[str, Key]
    shorthand: str = ""  # What may be written in place of the table.


_RULE = {
    "why": Key("text", "The reason that the plan gives. Without it, the condition is put in words."),
    "when": Key("condition", "It applies only if this holds."),
    "unless": Key("condition", "It does not apply if this holds."),
}

PACK = Section(
    "pack",
    "The top of each file. Any other table with a `keys` table in it is a catalog.",
    {
        "format": Key("number", "The rules format: 2. One file of the pack states it."),
        "extends": Key("text", "The parent pack: a built-in name, or a relative folder."),
        "replace": Key("texts", "Dotted keys, such as `skip` or `jobs.lint`, of which nothing is inherited."),
        "repository": Key("text", "The repository that dry runs suppose, as `OWNER/NAME`."),
        "adapter": Key("text", "Reads a project's build, runner overrides, stored files and patches.", ("therock",)),
        "ignore": Key("texts", "Patterns of paths that count for nothing. They apply before all others."),
        "push_base": Key(
            "text",
            "What a push is compared with: the last push to the branch whose work passed, or the commit before.",
            tuple(map(str, PushBase)),
        ),
        "batch_pushes": Key(
            "value",
            "`true` if a branch's pushes run one at a time, so that some get no run. Each run then answers for every "
            "push since the last that passed, whatever `push_base` says.",
        ),
        "skip_passed": Key(
            "value",
            "`true` leaves out each row that has already passed with the same inputs. Without the key, the summary "
            "says what that would save; `false` looks nothing up.",
        ),
        "inputs": Key(
            "{setting}",
            "Settings, each read from the environment variable of its name in upper case. A name whose variable a "
            "runner or shell sets, such as `os`, `lang` or `github_ref`, does not load.",
        ),
        "labels": Key("{setting}", "Pull request labels. A `*` at the end of a name stands for a value."),
        "facts": Key("{value}", "Names for values."),
        "discover": Key(
            "[source]", "What to read components and their edges from: `cargo`, `node`, `uv`, `go` or `therock`."
        ),
        "components": Key("{component}", "The parts of the repository. An entry adds to a discovered one of its name."),
        "platforms": Key("{record}", "The operating systems; by default only `linux`."),
        "targets": Key("{record}", "What there is to build for, such as CPUs."),
        "stages": Key("{stage}", "The parts of a build that can be copied from an earlier run."),
        "select": Key("select", "Which targets a run takes."),
        "error": Key("[rule]", "Rules that refuse a run. `why` is the message."),
        "skip": Key("[skip]", "Rules that skip the whole run. The first that applies counts."),
        "warn": Key("[rule]", "Rules that add a warning. `why` is the message."),
        "jobs": Key("{job}", "The job groups."),
        "outputs": Key("{value}", "Step outputs, kept in the plan too. `{platform}` in a name makes one for each."),
        "step_outputs": Key(
            "{value}",
            "Step outputs that read the finished plan. One whose name ends in `_note` is listed in the plan's "
            "savings, and the fingerprint ignores it.",
        ),
        "links": Key("{text}", "The URLs that the summary links to, for each platform."),
        "pruning": Key("value", "`apply` skips the job groups that the change cannot affect; `report`; or `off`."),
        "reuse": Key("reuse", "When stages are copied from an earlier run, and where that run is."),
        "workflows": Key("{workflow}", "The workflows that call the planner, by file name."),
        "minutes": Key("{minutes}", "Measured durations, by job group. `control-plane timings` writes these."),
        "assumed_minutes": Key("{minutes}", "Durations that are only assumed, by job group."),
        "submodules": Key("{submodule}", "The repository's submodules, by folder."),
        "retention": Key("{retention}", "What `control-plane prune` may delete."),
    },
)

SOURCE = Section(
    "source",
    "Something in the checkout that components are read from. It has one of `workspace`, `folders` and `file`.",
    {
        "workspace": Key("text", "The kind of workspace.", ECOSYSTEMS),
        "root": Key("text", "The folder that holds it; by default the repository's root."),
        "folders": Key("texts", "Patterns of folders, each of which is a component."),
        "marker": Key("text", "With `folders`: the name of a file that each must hold."),
        "file": Key("text", "A JSON or TOML file with a table of entries, each of which is a component."),
        "pick": Key("text", "With `file`: the dotted key of that table; by default the whole file."),
        "needs": Key("text", "With `file`: the key under which an entry lists those it needs; by default `needs`."),
        "folder": Key("text", "With `file`: an entry's folder; by default `{name}`. `{KEY}` is its text under a key."),
        "paths": Key("texts", "With `file`: an entry's further patterns. A lone `{KEY}` stands for a list of them."),
        "replace": Key("{text}", "With `file`: texts to replace in `{name}`."),
    },
    "its `workspace`",
)

RULE = Section("rule", "A condition with a reason.", _RULE)
SKIP = Section(
    "skip rule",
    "A rule that skips the whole run.",
    _RULE | {"fails_gate": Key("boolean", "The gate then fails, so that the change never looks tested.")},
)

ENTRY = Section(
    "entry",
    "One entry of a value. The first that applies counts, and the last must be the default. An entry with a "
    "condition and nothing else is a flag: true if it applies. If the entries have `from`, they all add to one list.",
    _RULE
    | {
        "value": Key("any", "Text, a boolean, a whole number or a list. `{name}` in text is replaced by that fact."),
        "json": Key("{value}", "A JSON object with these members, for an output."),
        "artifact": Key("text", "In a row: the URL of this artifact. The job group that produces it is then needed."),
        "file": Key("text", "In a fact: a file of the checkout to read."),
        "filters": Key("text", "With a workflow as `file`: the fact is true while its path filters have this digest."),
        "paths": Key("texts", "In a fact: it is true if a changed path matches these patterns."),
        "from": Key("texts", "A list, catalog or list fact to go through. `item` is the current one."),
        "follow": Key("texts", "Go through the catalog entries that the items list under these keys."),
        "against": Key("texts", "Go through the catalog entries that list an item under these keys."),
        "repeat": Key("boolean", "Keep the items, and follow the edges to any depth and not for one step."),
        "pair": Key("texts", "A second list. `partner` is its item at the same position; the shorter list repeats."),
        "pick": Key("text", "Take the member of this name from a map."),
        "join": Key("text", "Join a list with this text. Otherwise it is joined with commas where text is needed."),
        "extract": Key("text", "Take the first group of this regular expression, or nothing if it does not match."),
        "replace": Key("{text}", "Replace each of these texts."),
        "chunks": Key("number", "Sort the list, and cut it into at most this many lists of nearly equal length."),
        "as": Key(
            "text",
            "Spell the value as JSON, a Python list, quoted shell words, or true or false; or list a pool's members. "
            "`brief` names a list by its first item and the number of others.",
            tuple(map(str, Spelling)),
        ),
        "optional": Key("boolean", "There may be no value: a member is left out, and a matrix makes its row without."),
    },
    "its `value`",
)

SETTING = Section(
    "setting",
    "What an input, the `*` of a label or a catalog's key may hold.",
    {
        "help": Key("text", "What it is for."),
        "type": Key(
            "text",
            "By default that of `default`. `number` is whole. `map` and `runners` are for catalogs. For inputs: "
            "`labels` holds entries that count as labels, `caller` is JSON with the `repository` that calls, `folders` "
            "are those that it changed, and `overrides` is JSON from target to platform to keys.",
            tuple(map(str, SettingType)),
        ),
        "default": Key("any", "The value when none is given. Without it, that is empty."),
        "choices": Key("texts", "The values allowed: a list, a catalog's name, or `CATALOG.KEY` for a key's values."),
        "pattern": Key(
            "text",
            "A regular expression that a value must match. With `choices`, its group is what is looked up there; "
            "a label that matches it must name a target. A catalog's key that has one and no `default` must be set.",
        ),
        "platform": Key("text", "An input of targets or labels counts for this platform only."),
        "fact": Key("text", "The fact that holds what follows a label's prefix. `platform.FACT` is one platform's."),
        "unknown": Key("text", "What a label with a value outside `choices` gets.", ("error", "warn")),
    },
    "its `default` or, for a label, its `help`",
)

CATALOG_ENTRY = Section(
    "catalog entry",
    "It sets its catalog's keys, and `PLATFORM.KEY` sets one for a single platform. "
    "Beside the entries, the table `keys` declares each key as a setting.",
    {
        "like": Key("text", "Another entry, whose keys this one starts from."),
        "platforms": Key("texts", "The platforms on which it exists; by default all."),
        "only_when_named": Key("boolean", "`all`, and the rules that select targets, pass it over."),
    },
)
COMPONENT = Section(
    "component",
    "An entry of `components`. A path touches every component that it matches.",
    CATALOG_ENTRY.keys
    | {
        "paths": Key("texts", "Its patterns."),
        "except": Key("texts", "The components whose files it lacks. In a name, `*` stands for any text."),
        "status": Key("texts", "Only a file with one of these statuses touches it.", STATUSES),
        "needs": Key("texts", "The components that it is built from. A change to one of them affects it."),
        "stage": Key("texts", "The stages that build it. They are rebuilt when it is affected."),
        "affects": Key(
            "texts",
            "Stages and job groups that are affected with it, as is all that needs them. `[]` says that none is.",
        ),
    },
)
STAGE = Section(
    "stage",
    "An entry of `stages`.",
    CATALOG_ENTRY.keys
    | {
        "needs": Key("texts", "The stages that it is built on."),
        "per_target": Key("boolean", "It has a row for each target."),
        "files": Key("texts", "Patterns that a baseline's store must all have, for each target."),
    },
)

SELECT = Section(
    "selection",
    "A run takes the default targets, or those of an input whose `choices` are `targets`, and then any that are added.",
    {
        "default": Key("[rule]", "Rules for the default targets. Without them, that is all."),
        "add": Key("[rule]", "Rules for further targets. A label whose `choices` are `targets` adds one too."),
        "drop": Key("[rule]", "Rules for targets that are left out, however they were chosen."),
        "names": Key("texts", "The keys that also spell a target. The first is its name in plans."),
        "noun": Key("text", "What messages call a target."),
        "report": Key("texts", "Facts that the plan gives for each target, with their reasons."),
    },
)

JOB = Section(
    "job",
    "A job group: one GitHub job with a matrix. With no condition, it runs whenever its producers do.",
    _RULE
    | {
        "help": Key("text", "What it does."),
        "needs": Key("texts", "The job groups that every row needs."),
        "after": Key("texts", "The job groups that it waits for if they run. It pulls none in, and runs without them."),
        "required": Key("boolean", "With `false`, the gate neither waits for it nor fails by it."),
        "switch": Key("switch", "How labels and inputs turn it on and off."),
        "on_demand": Key("boolean", "Where its condition does not hold, it still runs if a running group needs it."),
        "matrix": Key("{value}", "Its loops, outermost first: each a list, a catalog, a list fact or a job group."),
        "drop": Key("[rule]", "Rules that remove rows. The plan's notes list a `why` that has a fact in it."),
        "row": Key("{value}", "The keys of a row; by default the matrix's. One that starts with `_` is left out."),
        "warn": Key("[rule]", "Rules that add a warning, tried for each row that runs."),
        "error": Key("[rule]", "Rules that refuse the run, tried for each row that runs."),
        "named_by": Key("texts", "The row keys that name a row; by default the first three."),
        "produces": Key("{artifact}", "What it leaves at a URL for other groups."),
        "verified_by": Key("text", "A group that loops over the same rows. `verified` says whether it tests this one."),
        "skip_passed": Key("value", "Replaces the pack's own `skip_passed` for this group."),
        "listed_as": Key(
            "value",
            "A pattern for the names of a row's jobs, where the workflow does not show them. Their steps are then not "
            "read, so the row must hold all that they take from the event.",
        ),
        "starts": Key("value", "For costs: the jobs that one row really starts, as `json` with name, shards, runs_on."),
        "runs_on": Key(
            "runner", "Its runner: a label, a list, or a table of `group` and `labels`. By default the row's `runs_on`."
        ),
        "run": Key("text", "The command that a generated workflow runs. Each row key is a variable, in upper case."),
        "steps": Key("any", "A list of GitHub's steps, in place of `run`. They see the same variables."),
        "uses": Key("text", "A reusable workflow to call, in place of `run`."),
        "with": Key("any", "The inputs of that workflow; by default the row. `{key}` stands for a key of the row."),
        "secrets": Key("any", "The secrets of that workflow: a table, or `inherit`."),
        "env": Key("any", "Further variables for `run` or `steps`. `{key}` stands for a key of the row."),
        "container": Key("any", "An image, or GitHub's `container` table. `{key}` stands for a key of the row."),
        "permissions": Key("any", "What its token may do besides reading the repository, as GitHub spells it."),
        "timeout_minutes": Key("any", "The time limit of each row: a number, or `{key}` for a key of the row."),
        "name": Key("text", "The name of its jobs. If that does not tell rows apart, their values follow it."),
        "services": Key("any", "GitHub's `services`: containers that run beside each row."),
        "environment": Key("any", "GitHub's `environment`: a name, or a table with `name`, `url` and `deployment`."),
        "outputs": Key("any", "GitHub's `outputs`, which the groups that wait for it read from `needs`."),
        "concurrency": Key("any", "GitHub's `concurrency`: a group's name, or a table with `group`."),
        "defaults": Key("any", "GitHub's `defaults`: `run.shell` and `run.working-directory`."),
        "strategy": Key("any", "GitHub's `fail-fast`, which is otherwise false, and `max-parallel`."),
        "summary": Key("{text}", "Headings for the summary and the text plan, each with the row key to list under it."),
        "probe": Key("boolean", "Before its rows start, check that the URLs of their artifacts can be downloaded."),
    },
)
SWITCH = Section(
    "switch",
    "`off` wins over `prebuilt`, that over `on`, and that over the job's condition and `default`.",
    {
        "off": Key("[rule]", "Labels or rules that rule the group out, whoever needs it."),
        "prebuilt": Key("[rule]", "Labels or rules under which it is not run and counts as done."),
        "on": Key("[rule]", "Labels or rules that ask for it. It is then never pruned, and turns its producers on."),
        "default": Key(
            "value", "Whether it runs otherwise: true, false or a fact. Entries that say false may come first."
        ),
    },
)
ARTIFACT = Section(
    "artifact",
    "Something that a job group leaves at a URL.",
    {
        "url": Key("value", "Where it is expected. It sees the facts of the consumer's row."),
        "supplied": Key("value", "A URL that takes its place when not empty. The producer is then not needed."),
        "output": Key("text", "The job output in which the producer reports the real URL, for `chain`."),
        "keyed_by": Key("texts", "That output is a JSON object: the row key to look up, and a fallback entry."),
        "packages": Key("{text}", "It is a Python index. Each package, with the row key that holds its version."),
    },
)

REUSE = Section(
    "reuse section",
    "Each key is a value.",
    {
        "mode": Key(
            "value", "`apply` copies stages, `report` says which it could, `manual` copies `stages`; or `off`."
        ),
        "stages": Key("value", "Stages that were chosen by hand."),
        "run_id": Key("value", "The run that those are copied from. It is never replaced."),
        "rebuild": Key("value", "Stages that a platform builds whenever it builds any."),
        "repository": Key("value", "Where baselines live; by default this repository."),
        "branch": Key("value", "Their branch; by default `base_ref`."),
        "workflow": Key("value", "Their workflow's file name."),
        "variant": Key("value", "What this run builds. A baseline must have built the same."),
        "workflow_variant": Key("value", "What that workflow's pushes build. If it is not `variant`, none is read."),
        "max_age_hours": Key("value", "The age limit of a baseline; by default 72."),
        "commit_history": Key("value", "How many pushes back a baseline may be; by default 50."),
        "several_runs": Key("value", "`true` if the workflow can copy each stage from a run of its own."),
        "wait_minutes": Key("value", "How long to wait for a stage that the branch is building now; at most 350."),
        "bucket_url": Key("value", "The bucket that holds a run's files. It is listed anonymously."),
        "prefix": Key("value", "The folder of one run and platform in it."),
    },
)
WORKFLOW = Section(
    "workflow",
    "An entry point. With any declared, a workflow file is relevant only if one of them is it or calls it.",
    {
        "on": Key("any", "Its triggers, as GitHub spells them."),
        "adopted": Key("boolean", "Its file holds the steps, and `adopt` edits it. `workflow` never writes it."),
        "name": Key("text", "The name of the generated workflow; by default its file's."),
        "runs_on": Key(
            "any", "The runner of its setup, chain and gate jobs: a label, a list, or a table with `group`."
        ),
        "env": Key("any", "Variables for all its jobs, other than those that call a workflow."),
        "defaults": Key("any", "GitHub's `defaults`, for the steps of all its job groups."),
        "gate": Key("text", "The name of its required check; by default `gate`, or `NAME / gate`."),
        "inputs": Key("{value}", "The inputs that it sets. They may depend on `event`."),
        "jobs": Key("texts", "The job groups that it has; by default all. `!NAME` stands for all but that one."),
        "platform_jobs": Key("{text}", "For each platform, the one job that stands for all of its groups, for `gate`."),
        "platform_groups": Key("texts", "The groups that those jobs run; by default all. Any other needs its own job."),
        "calls": Key("texts", "The workflows that it reaches through `uses`, for dry runs with no checkout."),
    },
)
SUBMODULE = Section(
    "submodule",
    "A submodule. When its repository calls, the caller's paths are seen under its folder.",
    {
        "repository": Key("text", "Where it comes from, as `OWNER/NAME`."),
        "branch": Key("text", "The branch that `control-plane bump` keeps it current with."),
        "labels": Key("texts", "The labels of its bump pull requests."),
        "token_variable": Key("text", "The environment variable with the token for its repository."),
        "back_reference": Key("back_reference", "Where that repository pins this one."),
    },
    "its `repository`",
)
BACK_REFERENCE = Section(
    "back reference",
    "After a bump merges, a pull request upstream points these at the new commit.",
    {
        "files": Key("texts", "Patterns of the files that hold pins."),
        "commit_key": Key("text", "A dotted YAML key that holds the commit."),
        "run_id_key": Key("text", "A dotted YAML key that holds the id of a successful run of that commit."),
        "workflow": Key("text", "The workflow of that run."),
    },
)
RETENTION = Section(
    "retention table",
    "Releases that are deleted when they are old.",
    {
        "rolling_tag": Key("text", "The release whose old assets are deleted."),
        "dated_tags": Key("text", "A regular expression for the releases that are deleted whole."),
        "days": Key("number", "How long they are kept."),
    },
)

SECTIONS = {
    "pack": PACK,
    "source": SOURCE,
    "rule": RULE,
    "skip": SKIP,
    "entry": ENTRY,
    "setting": SETTING,
    "record": CATALOG_ENTRY,  # The published JSON Schema has this name for its definition.
    "component": COMPONENT,
    "stage": STAGE,
    "select": SELECT,
    "job": JOB,
    "switch": SWITCH,
    "artifact": ARTIFACT,
    "reuse": REUSE,
    "workflow": WORKFLOW,
    "submodule": SUBMODULE,
    "back_reference": BACK_REFERENCE,
    "retention": RETENTION,
}
