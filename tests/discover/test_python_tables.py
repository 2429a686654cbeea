"""Python's tables are parsed and never run: what is read, and what is refused with its line."""

from pathlib import Path
from typing import Any

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.running import write

from control_plane.discover.files import WorkingFiles
from control_plane.discover.therock.python_tables import PythonTables, Row
from control_plane.errors import InputError

LISTS = dict[str, list[str]]
TABLE = 'table = {"a": ["x"]}\n'


def tables_of(code):
    Path("tables.py").write_bytes(code if isinstance(code, bytes) else code.encode())
    return PythonTables(WorkingFiles(Path()), "tables.py")


def refusal(code, shape=LISTS):
    with pytest.raises(InputError) as caught:
        tables_of(code).read("table", shape)
    return str(caught.value)


@pytest.mark.parametrize(
    "code",
    [
        'table: dict[str, list[str]] = {"a": ("x", "y")}',
        'table = {"a": ["old"], "a": ["x", "y"]}',
        'common = {"a": ["x", "y"]}\ntable = {"a": [], **common}',
        'first = ["x"]\ntable = {"a": [*first, "y"]}',
        'first = ["x"]\ntable = {"a": first + ["y"]}',
        'table = {"a": []} | {"a": ["x", "y"]}',
        'base = {"a": ["x"]}\ntable = {key: [*items, "y"] for key, items in base.items()}',
        'base = {"b": ["x", "y"]}\ntable = {"a": list(base["b"])}',
        'table = {"a": [name for pair in [["x"], ["y"]] for name in pair]}',
        'letter = "x"\nprint(letter)\ntable = {"a": [f"{letter}", "" + "y"]}',
        'from os import *\ntable = {"a": ["x", "y"]}\nassert len(table) == 1\nsize = len(table)',
        'table = {"a": ["x", "y"]}\ndef main():\n    print(table["a"])\nif __name__ == "__main__":\n    main()',
        'table = {"a": ["x", "y"]}\ndef other(table):\n    table["b"] = []',
        'pattern = "\\d"\ntable = {"a": ["x", "y"]}',
    ],
)
@pytest.mark.filterwarnings("error")
def test_a_form_is_read_as_python_reads_it(code):
    assert tables_of(code).read("table", LISTS) == {"a": ["x", "y"]}


NESTED = st.recursive(
    st.text(max_size=5) | st.booleans() | st.integers(0, 99) | st.none(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=10,
)


@given(NESTED)
def test_any_literal_is_read_back(value):
    assert tables_of(f"table = {value!r}").read("table", Any) == value


def test_a_file_with_a_byte_order_mark_and_windows_line_ends():
    code = '\ufeff# Größe\r\ntable = {\r\n    "a": ["x"],\r\n}\r\n'
    tables = tables_of(code)
    assert tables.read("table", LISTS) == {"a": ["x"]}
    assert tables.at("table", "a").line == 3


def test_dataclasses_in_a_comprehension():
    code = """
from dataclasses import dataclass
@dataclass(frozen=True)
class Place:
    python: str
    image: str
PYTHONS = ["3.11", "3.12"]
table = [Place(python=python, image=image) for python in PYTHONS for image, _ in [("a", 1)]]
"""
    rows = tables_of(code).read("table", list[dict[str, str]])
    assert rows == [{"python": "3.11", "image": "a"}, {"python": "3.12", "image": "a"}]


def test_nothing_is_run_and_a_value_that_is_not_needed_stays_unread():
    class Test(Row):
        platform: list[str]

    code = 'open("ran", "w")\ntable = {"platform": ["linux"], "script": f"python {open(\'ran\', \'w\')}"}'
    assert tables_of(code).read("table", Test).platform == ["linux"]
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    "change",
    [
        'table["b"] = []',
        'table["a"].append("y")',
        'table.update({"b": []})',
        'del table["a"]',
        "del table",
        "table = {}",
        'table |= {"b": []}',
        "table, other = {}, 1",
        "if extra: table = {}",
        'for items in table.values(): items.append("y")',
        "add_more(table)",
        "result = add_more(into=table)",
        'gone = table.pop("a")',
        "_ = [items.clear() for items in table.values()]",
        'same = table; same["b"] = []',
        'part = table["a"]; part += ["y"]',
        "from elsewhere import table",
        "from elsewhere import *",
        'globals()["table"] = {}',
        'def later(): table.setdefault("b", [])',
        "def later(): global table; table = {}",
        "def table(): pass",
        'if __name__ == "__main__": table["b"] = []',
    ],
)
def test_a_table_that_is_changed_later_is_refused(change):
    assert refusal(TABLE + change) == "tables.py, line 2: table: this line may change table, which line 1 assigns"


def test_a_change_through_a_function_that_is_called_while_the_module_loads():
    code = TABLE + "def more():\n    for items in table.values():\n        items.append('y')\nmore()"
    assert refusal(code).startswith("tables.py, line 5: table: this line may change table")


def test_a_change_to_what_a_table_is_made_from():
    code = 'items = ["x"]\ntable = {"a": items}\nitems.append("y")'
    assert refusal(code) == "tables.py, line 3: table.a: this line may change items, which line 1 assigns"


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("table = load()", "line 1: table: `load()` is computed in a way that cannot be read"),
        ('table = {\n"a": ["x" if new else "y"]}', "line 2: table.a[0]: `'x' if new else 'y'` is computed"),
        ('table = {"a": [],\n**more()}', "line 2: table: `more()` is computed"),
        ("table = {name(): []}", "line 1: table: `name()` is computed"),
        ('table = {"a": [x for x in ["x"] if x]}', "line 1: table.a: `x` is computed"),
        ('from other import items\ntable = {"a": items}', "line 2: table.a: items has no plain assignment"),
        ("if new:\n    table = {}", "line 2: table: table has no plain assignment"),
        ('table = {\n"a": "x"}', "line 2: table.a: it should be a valid list"),
        ("other = {}", "tables.py: it has no table table"),
        ("table = {\n<<<<<<< HEAD\n}", "line 2: it is not valid Python"),
        ("table = 1\0", "it is not valid Python"),
        (b"table = '\xff'", "it is not valid UTF-8 text"),
        ("other = table\ntable = other", "it is made from itself"),
        ("table = " + "[" * 500 + "]" * 500, "it is not valid Python"),
        ("table = " + "+".join(["a"] * 20_000), "nested too deeply"),
        ("table = f'{0x" + "f" * 5000 + "}'", "it has a number of more than 1,000 digits"),
        ("#" * 2_000_000, "it has more than 1,048,576 characters"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_what_cannot_be_read_is_refused_with_its_cause(code, message):
    assert message in refusal(code)


def test_a_table_that_doubles_at_each_step_is_refused():
    lines = ['t0 = ["x"]', *(f"t{step + 1} = t{step} + t{step}" for step in range(60)), "table = t60"]
    assert "it takes more than 200,000 steps to read" in refusal("\n".join(lines))


def test_a_table_is_unknown_unless_one_that_was_read_is_made_from_it():
    write("tables.py", 'PART = ["x"]\nOTHER = ["y"]\ntable = {"a": PART}')
    tables = PythonTables(WorkingFiles(Path()), "tables.py")
    tables.read("table", LISTS)
    assert tables.unknown_tables(tables.names) == [
        "tables.py, line 2: OTHER: this table is unknown, and may change what runs"
    ]
