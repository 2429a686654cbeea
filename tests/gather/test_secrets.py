"""Secrets stay out of the record, the summary, the log and errors, and the run still replays."""

import json
from pathlib import Path

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from support.records import PullRequest
from support.running import cli, cli_plan, write
from support.workspace import HOME

from control_plane import Facts, load_rules
from control_plane.common.escaping import log_line
from control_plane.common.secrets import forget_secrets, keep_passwords_secret
from control_plane.errors import clip
from control_plane.gather.event.input_uses import input_uses
from control_plane.gather.event.secret_inputs import StandIns
from control_plane.planning.planner import Planner
from control_plane.report.outputs import plan_outputs

SECRET = "Zq7w9Kp2Lm4Vb8Nc"
RUN = f"{HOME}#5"
IF_SET = 'jobs.publish = { when.sesame = true, run = "make" }'
FROM_FACT = 'inputs.sesame = ""\njobs.publish = { when.derived = true, run = "make" }\nfacts.derived = '


def pack(text):
    return {"CONTROL_PLANE_RULES": write("pack/pack.toml", f"format = 2\n{text}\n").parent.absolute()}


def published(run):
    record = Path(run.outputs["record_path"]).read_text()
    return record + run.summary + run.log


def leaks(text, secret=SECRET):
    """Any four characters in a row would be a leak."""
    return [secret[start : start + 4] for start in range(len(secret) - 3) if secret[start : start + 4] in text]


@pytest.fixture
def pull(workspace, github):
    return PullRequest(workspace, github)


def test_a_pack_is_walked_once_and_its_answers_serve_no_other_pack():
    only_tests_it = load_rules(pack(f'inputs.sesame = ""\n{IF_SET}')["CONTROL_PLANE_RULES"])
    hands_it_on = load_rules(pack('inputs.sesame = ""\njobs.a.row.key = "{sesame}"')["CONTROL_PLANE_RULES"])
    assert input_uses(only_tests_it) is input_uses(only_tests_it)
    assert input_uses(only_tests_it).questions("sesame") is not None
    assert input_uses(hands_it_on).questions("sesame") is None


@pytest.mark.parametrize(
    ("rules", "value"),
    [
        (f'inputs.sesame = ""\n{IF_SET}', SECRET),
        (f'inputs.sesame = ""\n{IF_SET}', f"-----BEGIN KEY-----\n{SECRET}\n-----END KEY-----"),
        (f'inputs.sesame.type = "list"\n{IF_SET}', f"a,{SECRET}"),
        (f'inputs.sesame.type = "url"\n{IF_SET}', f"https://hooks.example.com/services/{SECRET}"),
        (f"inputs.sesame.pattern = 'pypi-\\w{{16}}'\n{IF_SET}", f"pypi-{SECRET}"),
        ('inputs.sesame = ""\njobs.publish = { unless.sesame = ["", "none"], run = "make" }', SECRET),
        ('inputs.sesame.type = "list"\njobs.publish = { when.sesame = "open", run = "make" }', f"{SECRET},open"),
        ('inputs.sesame = ""\njobs.publish.run = "make"', SECRET),
        (FROM_FACT + '"{sesame}"', SECRET),
        (FROM_FACT + '{ value = "{sesame}", as = "boolean" }', SECRET),
        (FROM_FACT + '{ value = "{sesame}", extract = "^(test)-" }', f"test-{SECRET}\n{SECRET}"),
    ],
)
def test_a_value_that_the_rules_only_test_is_kept_nowhere_and_the_run_replays(pull, github, rules, value):
    variables = pack(rules)
    run = pull.start(5, "opened", SESAME=value, **variables)
    assert run.outputs["publish"] == "run"
    explained = cli("explain", "SESAME", "--run", RUN, env=github.env | variables).stdout
    assert leaks(published(run) + explained + str(run.outputs)) == []
    assert cli_plan("--run", RUN, env=github.env | variables) == run.plan
    assert cli_plan(write("run.json", run.facts), env=variables) == run.plan


def test_later_rules_are_told_that_they_get_a_stand_in(pull, github):
    pull.start(5, "opened", SESAME=SECRET, **pack(f'inputs.sesame = ""\n{IF_SET}'))
    later = pack('inputs.sesame = ""\njobs.publish = { row.word = "{sesame}", run = "make" }')
    assert "only stand-ins for SESAME" in cli("plan", "--run", RUN, env=github.env | later).stderr


def test_a_value_that_the_rules_use_is_recorded(pull):
    rules = pack('inputs.cache_key = ""\njobs.build = { row.key = "v-{cache_key}", run = "make" }')
    run = pull.start(5, "opened", CACHE_KEY="linux-py312", **rules)
    assert run.facts["inputs"] == {"cache_key": "linux-py312"}
    assert json.loads(run.outputs["build_matrix"]) == [{"key": "v-linux-py312"}]


def test_a_secret_that_a_row_needs_reaches_the_outputs_alone(pull, github):
    rules = pack(
        """inputs.pypi_password = ""
        outputs.login = "bob {pypi_password}"
        warn = [{ when.pypi_password = true, why = "using {pypi_password}" }]
        jobs.publish = { row.url = "https://example.com/{pypi_password}", run = "make" }"""
    )
    secret = f'{SECRET} "&' * 30  # It is long enough to be cut short, and is spelt otherwise in JSON and in a URL.
    run = pull.start(5, "opened", PYPI_PASSWORD=secret, **rules)
    assert run.outputs["login"] == f"bob {secret}"
    assert leaks(published(run)) == []
    assert "the record lacks the secret parts" in cli("plan", "--run", RUN, env=github.env | rules).stderr


@pytest.mark.parametrize("word", ["skip", "main", "pull_request"])
def test_a_password_that_is_an_ordinary_word_leaves_the_record_readable(pull, github, word):
    rules = pack(
        """inputs.pypi_password = ""
        jobs.publish = { when = { pypi_password = true, base_ref = "main" }, run = "make" }
        jobs.nightly = { when.event = "schedule", run = "make" }"""
    )
    run = pull.start(5, "opened", PYPI_PASSWORD=word, **rules)
    assert run.facts["inputs"] == {"pypi_password": "HIDDEN"}
    assert cli_plan("--run", RUN, env=github.env | rules) == run.plan


def test_a_word_that_the_pack_spells_out_is_no_secret(pull, github):
    rules = pack('inputs.auth = ""\njobs.publish = { when.auth = "oidc", run = "make" }')
    run = pull.start(5, "opened", AUTH="oidc", **rules)
    assert run.outputs["publish"] == "run"
    assert cli_plan("--run", RUN, env=github.env | rules) == run.plan


def test_a_secret_is_hidden_inside_another_input(pull):
    rules = pack('inputs.flags = ""\njobs.publish = { row.flags = "{flags}", run = "make" }')
    run = pull.start(5, "opened", FLAGS=f"--key {SECRET}", AWS_SECRET_ACCESS_KEY=SECRET, **rules)
    assert run.facts["inputs"] == {"flags": "--key HIDDEN"}
    assert leaks(published(run)) == []


@pytest.mark.parametrize(
    ("name", "use"), [("sesame", "when.sesame = true"), ("api_token", 'row.token = "{api_token}"')]
)
def test_an_error_does_not_quote_a_secret(workspace, name, use):
    rules = pack(f"inputs.{name}.pattern = 'pypi-.*'\njobs.publish = {{ {use}, run = 'make' }}")
    run = workspace.configure("schedule", {}, status=2, **rules | {name.upper(): SECRET * 10})
    assert "must match pypi-.*" in run.log
    assert leaks(run.log + run.summary) == []


@pytest.mark.parametrize(
    "command", [["explain", "PYPI_PASSWORD"], ["explain", "publish"], ["plan", "--format=markdown"]]
)
def test_a_dry_run_does_not_show_a_password(command):
    rules = pack('inputs.pypi_password = ""\njobs.publish = { when.pypi_password = true, run = "make" }')
    assert leaks(cli(*command, f"--input=pypi_password={SECRET}", env=rules).stdout) == []


@pytest.mark.parametrize(
    ("name", "use", "value"),
    [
        ("api_token", "when.api_token = true", SECRET),
        ("api_token", 'row.token = "{api_token}"', SECRET),
        ("webhook", "when.webhook = true", f"https://hooks.example.com/{SECRET}"),
        ("db", 'row.db = "{db}"', f"postgres://bob:{SECRET}@example.com/db"),
        ("db", 'row.db = "{db}"', f"https://example.com/db?sig={SECRET}"),
    ],
)
def test_no_view_of_a_dry_run_shows_a_secret_and_a_saved_fixture_still_holds(name, use, value):
    rules = pack(f'inputs.{name} = ""\njobs.publish = {{ {use}, run = "make" }}')
    other = write("other/pack.toml", f'format = 2\ninputs.{name} = ""\njobs.other.run = "make"').parent
    fixture = write("f.json", {"event": "push"})
    commands = [
        ["plan", "--save=saved.json"],
        ["plan", "--format=markdown"],
        ["explain", name.upper()],
        ["explain", "publish", "--all"],
        ["replay", fixture, "--against", other],
        ["diff", "--format=json", "--against", other],
        *(["diff", f"--format={form}"] for form in ("text", "markdown", "json")),
    ]
    for command in commands:
        done = cli(*command, f"--input={name.upper()}={value}", env=rules)
        assert leaks(done.stdout + done.stderr) == [], command
    assert leaks(Path("saved.json").read_text()) == []
    assert "0 problems" in cli("check", "saved.json", env=rules).stdout


@pytest.mark.parametrize(
    "value",
    [
        f"postgres://u:12#{SECRET}@h/db",
        f"postgres://u:123/{SECRET}@h/db",
        f"postgres://first.last:123/{SECRET}@db.example.com/db",
        f"postgres://u:{SECRET} x@h/db",
        f"postgres://u:12 {SECRET}@h/db",
        f"postgres://u:a@b/{SECRET}@h/db",
        f'https://u:{SECRET[:8]}"{SECRET[8:]}@h/x',
        f"https://AbC/{SECRET}@h/x",
        f"https://h/x#access_token={SECRET}",
        f"jdbc:sqlserver://h;user=u;password={SECRET}",
        f"jdbc:sqlserver://h:1433;user=u@h;password={{a b;{SECRET}}}",
        f"jdbc:db2://h:50000/db:user=u;password={SECRET};",
        f"jdbc:oracle:thin:u/{SECRET}@h:1521/db",
        f"Server=h;Uid=u;Pwd=a {SECRET};Encrypt=true",
        f"host=h password={SECRET} dbname=db",
    ],
)
def test_a_password_as_people_paste_it_reaches_the_outputs_alone(pull, value):
    run = pull.start(5, "opened", DB=value, **pack('inputs.db = ""\njobs.test = { row.db = "{db}", run = "make" }'))
    assert json.loads(run.outputs["test_matrix"]) == [{"db": value}]
    assert leaks(published(run)) == []


@given(st.text("aZ1 \"'#/?@:;=%&\\", max_size=6), st.text("aZ1 \"'#/?@:;=%&\\", max_size=6))
def test_no_sign_in_a_password_lets_it_through(start, end):
    assume("://" not in f":{start}" and "://" not in end and not end.endswith("/"))
    url = f"postgres://bob:p{start}{SECRET}{end}@db.example.com/x"
    forget_secrets()
    keep_passwords_secret(url)
    try:
        assert leaks(log_line(f"db {url} and") + log_line(json.dumps([url]))) == []
    finally:
        forget_secrets()


def test_shadow_mode_does_not_show_a_secret_that_the_old_script_passes_on(pull):
    theirs = json.dumps({"publish": f"with {SECRET}", "index": f"https://bob:{SECRET[::-1]}@example.com/x"})
    run = pull.start(5, "opened", SESAME=SECRET, CONTROL_PLANE_SHADOW=theirs, **pack(f'inputs.sesame = ""\n{IF_SET}'))
    assert "with HIDDEN" in run.log
    assert leaks(published(run)) + leaks(published(run), SECRET[::-1]) == []


@pytest.mark.parametrize(
    "member",
    [
        f'"mirror": "https://bob:{SECRET}@example.com/x"',
        f'"mirror": "https:\\/\\/bob:{SECRET}@example.com\\/x"',
        f'"options": "-DURL=\\"https://example.com/x?sig={SECRET}\\" -DB=1"',
        f'"auth": {{"deploy_token": "{SECRET}"}}',
    ],
)
def test_secrets_in_a_callers_json_are_hidden_and_the_run_replays(pull, github, member):
    run = pull.start(5, "opened", EXTERNAL_REPO=f'{{"repository": "ROCm/rocm-systems", {member}}}')
    assert leaks(published(run)) == []
    in_checkout = {"cwd": pull.workspace.root, "env": github.env}
    saved = write("run.json", run.facts).resolve()
    assert cli_plan("--run", RUN, **in_checkout) == cli_plan(saved, **in_checkout) == run.plan


def test_a_link_in_the_summary_has_no_password(workspace):
    rules = pack(f'links.logs = "https://bob:{SECRET}@example.com/{{run_id}}"\njobs.a.run = "make"')
    summary = workspace.configure("schedule", {}, **rules).summary
    assert "example.com/42" in summary
    assert leaks(summary) == []


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("https://bob:pw@host/x", "https://HIDDEN@host/x"),
        ("https://token@host", "https://HIDDEN@host"),
        ("https://bob:p@w@host/x", "https://HIDDEN@host/x"),
        ("https://bob:p/w?@host/x", "https://HIDDEN@host/x"),
        ("postgres://bob:pw@host/db?password=pw", "postgres://HIDDEN@host/db?HIDDEN"),
        ("https://a/x,https://bob:pw@b/y", "https://a/x,https://HIDDEN@b/y"),
        ("https://a/x?next=https://b/y&sig=pw and", "https://a/x?HIDDEN and"),
        ("use postgres://bob:p w@host/db now", "use postgres://HIDDEN@host/db now"),
        ("https://host:8443/x?to=bob@example.com&sig=pw", "https://HIDDEN"),
        ("https://example.com/x?to=bob@example.com&sig=pw", "https://example.com/x?HIDDEN"),
        ("git+https://bob:pw@example.com/a.git@v1", "git+https://HIDDEN@example.com/a.git@v1"),
        ("https://host/x#token=pw", "https://host/x#HIDDEN"),
        ("jdbc:sqlserver://host;password=pw", "jdbc:sqlserver://host;HIDDEN"),
        (clip("https://bob:pass/ word@host", 21), "https://HIDDEN…"),
        ("https://example.com/a.whl#sha256=ab", "https://example.com/a.whl#sha256=ab"),
        ("https://example.com/a#anchor", "https://example.com/a#anchor"),
        ("git+https://example.com/a.git@v1", "git+https://example.com/a.git@v1"),
        ("docker://registry:5000/a@sha256:ab", "docker://registry:5000/a@sha256:ab"),
        ("see http://host:80, or ask bob@example.com", "see http://host:80, or ask bob@example.com"),
        (clip("https://bob:password@host", 18), "https://HIDDEN…"),
        *(
            (text, text)
            for text in ("https://host:8080/@scope/a", "https://[::1]/a@b", "ssh://git@host/a", "is it https://a/b?")
        ),
    ],
)
def test_what_is_hidden_in_a_url(text, shown):
    assert log_line(text) == shown


USES = [
    "jobs.a.when.word = true",
    'jobs.b.when.word = ["ab", "HIDDEN"]',
    'jobs.c.when.word = "{base_ref}"',
    'jobs.d.when.base_ref = "{word}"',
    'facts.copy = "{word}"\njobs.e.unless.copy = "a"',
    'facts.part = { value = "{word}", extract = "^(a+)" }\njobs.f.row.part = "{part}"',
    'facts.edited = { value = "{word}", replace = { a = "b" } }\njobs.g.when.edited = "bb"',
    'facts.again = "{word}"\njobs.h.row.cell = "{again}"',
    'jobs.i.matrix.item_of = "word"',
    'outputs.out = "{word}"',
    'step_outputs.step = "x{word}"',
    'warn = [{ when.word = true, why = "{word}" }]',
]


@pytest.mark.parametrize("kind", ["text", "list"])
@pytest.mark.parametrize("use", USES)
def test_a_stand_in_never_changes_the_plan(kind, use):
    rules = load_rules(pack(f'inputs.word.type = "{kind}"\njobs.always.run = "make"\n{use}')["CONTROL_PLANE_RULES"])
    planner = Planner(rules)

    @given(st.text("ab,", max_size=4))
    def check(value):
        facts = Facts(event="push", base_ref="ab", inputs={"word": value})
        assert plan_outputs(planner.evaluate(StandIns(rules).put_into(facts))) == plan_outputs(planner.evaluate(facts))

    check()
