"""Seeded random packs that use every key which reaches a workflow. Now and then a value is an honest mistake."""

import random

CALLED = """
on:
  workflow_call:
    inputs: {text: {type: string}, count: {type: number}, flag: {type: boolean}}
    secrets: {KEY: {}}
jobs: {a: {runs-on: x, steps: [{run: a}]}}
"""
# What the test's run gives to these is of the right type for each key that gets them.
VARIABLES = {"TEXT": "big", "NUMBER": "20", "FLAG": "true"}
LABEL = "full"

_EVERYWHERE = ["github.sha", "vars.TEXT", "format('{0}-}}', github.run_id)", "github.ref == 'a' && 'b' || 'c'"]
_SOMEWHERE = [
    *("runner.os", "secrets.T", "env.A", "job.status", "strategy.job-total", "matrix.kind", "needs.setup.result"),
    *("steps.first.outcome", "hashFiles('a')", "always()", "success()", "jobs.a.result", "linux", "inputs.level"),
]
_NOWHERE = [
    *('"text"', "", "a b", "vars.A = 1", "vars.A +1", "contains(vars.A)", "case(true, 1, false, 2)", "toYAML(vars)"),
    *("format('{1}', 'a')", "format('{', 'a')", "fromJSON('{a}')", "'open", "null", "''", "'${{'", "insert", "vars."),
    *("!" * 49 + "true", "!" * 50 + "true", "(" * 60 + "1" + ")" * 60, "toJSON(vars" + ".a" * 48 + ")", "vars.é"),
    *(f"'{'x' * 21_000}'", f"vars.TEXT || '{'x' * 20_980}'"),
]
_ODD_TEXTS = [
    *("", " ", "on", "3.10", "~", "a: b", "a #b", "é\u2028", "- a", "'\"", "a\nb\n", " a\n\tb", "${{", "*a", "a,b"),
    *("x" * 401, "'" * 11_000 + "${{ github.sha }}", "${{ github.sha }}" * 255, "a\n${{ github.sha }}\n", "docker://"),
]
_ODD_NAMES = ["__a", "é", "aé", "1a", "a b", "a.b", "", "true", "null", "a" * 99, "a" * 100, "a" * 1100, "${{ a }}"]
_ODD_SHAPES = [[], {}, ["a"], {"a": "b"}, [["a"]], True, 0, 5, 1.5]


def hostile_pack(seed):
    return _Writer(random.Random(seed)).pack()


class _Writer:
    def __init__(self, rng):
        self.rng = rng
        self.mistakes = rng.choice([0, 0.01, 0.03, 0.05])  # One mistake is enough to hide the others.
        self.has_row = False

    def errs(self, times=1):
        return self.rng.random() < self.mistakes * times

    def pick(self, sound, mistaken=()):
        if self.errs(0.2):
            return self.rng.choice(_ODD_SHAPES)
        return self.rng.choice(mistaken if mistaken and self.errs() else sound)

    def some(self, chance, makers):
        """Return a table with some of these keys, each with what its function gives."""
        return {key: make() for key, make in makers.items() if self.rng.random() < chance}

    def name(self, sound):
        return self.rng.choice(_ODD_NAMES) if self.errs(0.5) else sound

    def of_row(self, key):
        return [f"${{{{ matrix.{key} }}}}"] if self.has_row else []

    def mistaken_text(self):
        source = self.rng.choice(self.rng.choice([_SOMEWHERE, _NOWHERE]))
        return [f"${{{{ {source} }}}}", f"a/${{{{ {source} }}}}", self.rng.choice(_ODD_TEXTS)]

    def text(self, word="word"):
        source = self.rng.choice(_EVERYWHERE)
        return self.pick(
            [word, f"${{{{ {source} }}}}", f"a-${{{{ {source} }}}}", *self.of_row("kind")], self.mistaken_text()
        )

    def fixed(self, *words):
        return self.pick(words, self.mistaken_text())

    def number(self, sees_row=True):
        sound = [20, "${{ 20 }}", "${{ vars.NUMBER }}", "${{ vars.NONE || 5 }}", "${{ fromJSON(vars.NUMBER) }}"]
        sound += ["${{ github.ref && '10' || '20' }}", *self.of_row("minutes") * 3 * sees_row]
        mistaken = ["20", "ten", "${{ 'ten' }}", "${{ true }}", "${{ vars.NUMBER }}0", "${{ runner.os == 'a' }}"]
        return self.pick(sound, [*mistaken, *self.of_row("kind"), *self.of_row("flag")])

    def boolean(self, sees_row=True):
        sound = [True, False, "${{ vars.FLAG }}", "${{ github.ref == 'a' }}", "${{ github.event.pull_request.draft }}"]
        sound += self.of_row("flag") * 3 * sees_row
        return self.pick(sound, ["true", "yes", "${{ 'yes' }}", "${{ 1 }}", "${{ vars.FLAG }} ", *self.of_row("kind")])

    def variables(self):
        names = [self.name(name) for name in self.rng.sample(["A", "b-c", "http_proxy"], self.rng.randint(1, 2))]
        if self.errs(2):
            names.append(self.rng.choice([names[0].swapcase(), "Minutes"]))
        return self.pick([{name: self.pick([self.text(), 5, True]) for name in names}], self.mistaken_text())

    def list_of(self, make):
        return self.pick([[make()], [make(), make()]], [make(), "${{ github.ref == 'a' }}"])

    def image(self, **more):
        keys = {
            "options": lambda: self.fixed("--init"),
            "env": self.variables,
            "ports": lambda: self.list_of(lambda: self.fixed(80, "80:80")),
            "volumes": lambda: self.list_of(self.text),
            "credentials": lambda: {self.name("username"): self.text(), "password": self.fixed("${{ secrets.T }}")},
        }
        return self.pick([self.text("gcc:14"), {"image": self.text("gcc:14")} | self.some(0.5, keys | more)])

    def runner(self):
        group = self.pick(["large", "org/large", "${{ vars.TEXT }}"], ["a/b", "org/", "org/a/b", ""])
        choices = [self.text("big"), [self.text("a"), "b"], {"group": group}]
        choices += [{"group": group, "labels": self.pick(["a", ["a", self.text()]])}]
        return self.pick(choices)

    def runner_of_group(self):
        entries = [{"when": {"event": "push"}, "value": self.fixed("a", ["a", "b"])}, {"value": self.fixed("c")}]
        by_row = ["{kind}", ["self-hosted", "{kind}"], {"group": "{kind}"}] if self.has_row else []
        return self.pick([self.runner(), self.runner(), entries, *by_row], [[entries[0], {"value": ""}], "macos-15"])

    def permissions(self):
        table = {"models" if self.errs(3) else self.rng.choice(["packages", "id-token"]): "write"}
        return self.pick(["read-all", table], [{"teleport": "read"}, {"copilot-requests": "read"}, "read"])

    def defaults(self):
        return {"run": self.some(0.7, {"shell": lambda: self.fixed("bash"), "working-directory": self.text})}

    def concurrency(self):
        more = self.rng.choice([{"cancel-in-progress": self.boolean()}, {"queue": self.fixed("single", "max")}])
        return self.pick([self.text(), {"group": self.text()} | more])

    def environment(self):
        table = {"name": self.text()} | self.some(0.7, {"url": self.text, "deployment": self.boolean})
        return self.pick([self.text(), table])

    def strategy(self):
        return self.some(0.7, {"fail-fast": lambda: self.boolean(False), "max-parallel": lambda: self.number(False)})

    def condition(self):
        source = self.rng.choice(_SOMEWHERE + _NOWHERE)
        return self.pick(["always()", "${{ runner.os == 'Linux' }}", True], [source, *self.mistaken_text()])

    def step(self, step_id):
        keys = {
            "id": lambda: self.name(step_id),
            "name": self.text,
            "if": self.condition,
            "env": self.variables,
            "timeout-minutes": self.number,
            "continue-on-error": self.boolean,
        }
        if self.rng.random() < 0.5:
            keys |= {"shell": lambda: self.fixed("bash"), "working-directory": self.text}
            return {"run": self.fixed("make", "make\nmake ${{ github.sha }}\n")} | self.some(0.4, keys)
        uses = self.pick(
            ["a/b@v1", "./a", "docker://a:1", "actions/checkout@v7 # v7"], ["a/b", "a/b@1@2", "a/b@${{1}}"]
        )
        return {"uses": uses} | self.some(0.4, keys | {"with": self.variables})

    def row(self):
        def by_kind(sound, mistaken):
            """Return a value that differs between the rows, or that one of them lacks."""
            first = {"when": {"kind": "x"}, "value": self.pick(sound, mistaken)}
            return self.pick(
                [self.pick(sound, mistaken), [first, {"value": self.pick(sound, mistaken)}]], [[first, {"value": ""}]]
            )

        row = {
            "kind": "{kind}",
            "minutes": by_kind([20, "20"], ["", "ten", "020"]),
            "flag": by_kind([True, "false"], ["", "yes"]),
        }
        row |= self.some(0.3, {"runs_on": lambda: by_kind(["big", ["a", "b"]], ["", " ", [], "a,b"])})
        row |= self.some(0.2, {"continue_on_error": lambda: by_kind([True, "false"], [""])})
        if self.errs(2):
            row[self.rng.choice(["KIND", "Flag", *_ODD_NAMES])] = "a"
        return row

    def call(self):
        inputs = {"text": self.text, "count": self.number, "flag": self.boolean}
        secrets = self.pick(["inherit", {self.name("KEY"): self.fixed("${{ secrets.T }}")}])
        job = {"uses": self.fixed("./.github/workflows/called.yml"), "with": self.some(0.7, inputs)}
        return job | self.some(0.5, {"secrets": lambda: secrets})

    def commands(self, has_own_runner):
        keys = {
            "env": self.variables,
            "container": self.image,
            "services": lambda: {self.name("db"): self.image(entrypoint=self.text, command=self.text)},
            "timeout_minutes": lambda: self.pick([self.number(), *["{minutes}"] * self.has_row]),
            "environment": self.environment,
            "defaults": self.defaults,
        }
        if not has_own_runner:
            keys["runs_on"] = self.runner_of_group
        if not self.has_row:
            keys["outputs"] = self.variables
        steps = [self.step("first"), self.step("second")]
        if self.rng.random() < 0.3:
            steps.append({"parallel": [self.step("third"), self.step("fourth")]})
        return self.rng.choice([{"run": self.fixed("make")}, {"steps": steps}]) | self.some(0.4, keys)

    def job(self, earlier):
        self.has_row = self.rng.random() < 0.6
        keys = {
            "help": self.mistaken_text()[-1].strip,
            "permissions": self.permissions,
            "concurrency": self.concurrency,
        }
        keys |= {
            "name": lambda: f"Job {self.text()}",
            "when": lambda: self.rng.choice([{"labels": LABEL}, {"event": "push"}]),
        }
        if earlier:
            keys[self.rng.choice(["needs", "after"])] = lambda: [self.rng.choice(earlier)]
        job = {}
        if self.has_row:
            job = {"matrix": {"kind": self.pick([["x", "y"]], [["x", ""], ["x", "a'b"]])}, "row": self.row()}
            keys["strategy"] = self.strategy
        job |= self.some(0.3, keys)
        if self.rng.random() < 0.2:
            job.get("row", {}).pop("continue_on_error", None)
            return job | self.call()
        return job | self.commands("runs_on" in job.get("row", {}))

    def form(self, types):
        kind = self.rng.choice(types)
        default = {"boolean": [True, "false"], "number": [5, "5"], "choice": ["a"]}.get(kind, ["a", 5, True])
        keys = {"default": lambda: self.fixed(*default), "required": lambda: self.fixed(True, False)}
        described = {"type": kind} | self.some(0.6, keys | {"description": lambda: self.fixed("Says how much.")})
        if kind == "choice":
            described["options"] = self.list_of(lambda: self.fixed("a"))
        return {"inputs": {self.name("level"): described}}

    def triggers(self):
        def names(*sound):
            return self.pick([self.fixed(*sound), [self.fixed(*sound)]], ["create", ["made"]])

        secret = {"description": lambda: self.fixed("A key."), "required": lambda: self.fixed(True)}
        time = {"cron": self.pick(["0 2 * * *"], ["0 2 * *", "0 2 31 2-1 *", "0 2 * * 7", "@daily"])}
        events = {
            "push": lambda: {self.rng.choice(["branches", "tags-ignore", "paths"]): names("main", "v*")},
            "schedule": lambda: [time | self.some(0.5, {"timezone": lambda: self.fixed("Europe/Oslo")})],
            "workflow_dispatch": lambda: self.form(["string", "boolean", "number", "choice", "environment"]),
            "workflow_call": lambda: (
                self.form(["string", "boolean", "number"])
                | {"secrets": {self.name("KEY"): self.pick([self.some(0.7, secret)])}}
            ),
            "repository_dispatch": lambda: {"types": names("ship")},
            "release": lambda: {"types": names("published")},
            "workflow_run": lambda: {"workflows": names("Other")},
        }
        on = {"pull_request": self.some(0.3, {"types": lambda: names("closed"), "branches": lambda: names("main")})}
        if self.errs(3):
            on[self.rng.choice(["dynamic", "create", "issues"])] = self.rng.choice([{}, {"types": ["made"]}])
        return on | self.some(0.3, events)

    def pack(self):
        workflow = {
            "on": self.triggers,
            "name": lambda: self.fixed("Checks"),
            "gate": lambda: self.fixed("All checks"),
            "runs_on": self.runner,
            "env": self.variables,
            "defaults": self.defaults,
        }
        pack = {"format": 2, "labels": {LABEL: ""}, "workflows": {"ci.yml": self.some(0.5, workflow)}}
        pack["inputs"] = {"level": {"help": self.fixed("Says how much.")}}
        jobs = {}
        for group in ["a", "b-c", "D_e"][: self.rng.randint(1, 3)]:
            jobs[self.name(group)] = self.job(list(jobs))
        return (
            pack
            | {"jobs": jobs}
            | self.rng.choice([dict, dict, dict, lambda: self.artifact(jobs), lambda: self.stages(jobs)])()
        )

    def artifact(self, jobs):
        """Add a producer and a consumer, for which the generator writes reports and a job for `chain`."""
        made = {"url": "https://example.com/a", "output": self.name("url")}
        jobs["make"] = {"run": "make", "produces": {"wheel": made}} | self.some(
            0.5, {"matrix": lambda: {"n": ["1", "2"]}}
        )
        jobs[self.name("take")] = {"run": "make", "row": {"url": {"artifact": "wheel"}}}
        return {}

    def stages(self, jobs):
        """Add a group for which the generator writes a job for each stage."""
        self.has_row = False
        jobs[self.name("build")] = {"matrix": {"stage": "stages"}, "run": "make", "timeout_minutes": self.number()}
        base = self.name("base")
        return {"stages": {base: {}, self.name("top"): {"needs": [base]}}}
