"""The pack of the simulated project. oracle.py states the same dependencies in its own terms."""

EDITIONS = 3

_PACK = """
format = 2
skip_passed = true
ignore = ["**/*.md"]
inputs = { copy = { type = "list", choices = "stages" }, copy_from = "" }
labels = { "ci:skip" = "", "ci:fast" = "", "ci:old" = "", "ci:debug" = "" }
skip = [{ why = "a label asks", when.labels = "ci:skip" }, { why = "a bot pushed", when.actor = "bot" }]
facts.variant = [{ when.labels = "ci:debug", value = "debug" }, "release"]
targets = { x86 = {}, arm = {} }

[components]
core.paths = ["core/**"]
api = { paths = ["api/**"], needs = ["core"] }
web.paths = ["web/**", "vendor/ui"]
base = { paths = ["base/**", "vendor/base"], affects = ["base"] }
lib = { paths = ["lib/**"], stage = "lib" }
tools = { paths = ["tools/**"], stage = "tools" }

[stages]
base = { files = ["base-.tar"] }
lib = { needs = ["base"], per_target = true, files = ["lib-{target}.tar"] }
tools = { needs = ["base"], files = ["tools-.tar"] }

[jobs.api]
when.affected = "api"
matrix.python = [{ when.labels = "ci:old", value = ["3.10", "3.11", "3.12"] }, { value = ["3.11", "3.12"] }]
row = { python = "{python}", depth = [{ when.labels = "ci:fast", value = "quick" }, "full"] }
named_by = ["python"]
run = "make api-EDITION"

[jobs.build]
matrix.stage = "stages"
row = { stage = "{stage}", target = "{target}", variant = "{variant}" }
run = "make stage"

[jobs]
lint.run = "make lint"
bundle = { when.affected = "web", run = "make bundle" }
browser = { when.affected = ["web", "api"], needs = ["bundle"], run = "make browser" }
review = { when.affected = "web", steps = [{ if = "!github.event.pull_request.draft", run = "make review" }] }
smoke = { when.affected = "api", needs = ["build"], run = "make smoke" }

[reuse]
mode = "apply"
several_runs = SEVERAL_RUNS
stages = "{copy}"
run_id = "{copy_from}"
variant = "{variant}"
workflow = "ci.yml"
max_age_hours = 24
bucket_url = "STORE/bucket"
prefix = "{run_id}/"
"""


def pack_text(edition, store_url):
    several_runs = "false" if edition == 1 else "true"
    return _PACK.replace("EDITION", str(edition)).replace("SEVERAL_RUNS", several_runs).replace("STORE", store_url)
