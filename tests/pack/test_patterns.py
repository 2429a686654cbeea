"""Format 2's path patterns: GitHub's own examples, other dialects, and a slow matcher to compare with."""

import random
import re
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.packs import pack, planned

from control_plane import InputError
from control_plane.model.location import NOWHERE
from control_plane.model.paths import Owner, Paths
from control_plane.pack.compile.patterns import compile_pattern
from control_plane.planning.paths.matching import PatternList, matches, reaches_into
from control_plane.planning.paths.owners import Owners


def touches(patterns, path, **facts):
    rules = pack(f"components.a.paths = {list(patterns)!r}\njobs.a = {{}}".replace("\\\\", "\\"))
    return planned(rules, path, **facts).changed_components == ["a"]


@pytest.mark.parametrize(
    ("patterns", "matching", "others"),
    [
        # The rows of the table in GitHub's "Filter pattern cheat sheet".
        (["*"], "README.md server.rb", "a/b"),
        (["*.jsx?"], "page.js page.jsx", "page.jsxx a/page.js"),
        (["**"], "all/the/files.md", ""),
        (["*.js"], "app.js index.js", "js/index.js"),
        (["**.js"], "index.js js/index.js src/js/app.js", "a.jsx"),
        (["docs/*"], "docs/README.md docs/file.txt", "docs/a/b.txt"),
        (["docs/**"], "docs/README.md docs/mona/octocat.txt", "mydocs/a a/docs/b"),
        (["docs/**/*.md"], "docs/README.md docs/mona/hello-world.md docs/a/markdown/file.md", "docs/a.txt"),
        (["**/docs/**"], "docs/hello.md dir/docs/my-file.txt space/docs/plan/space.doc", "src/mydocs/parser.c"),
        (["**/README.md"], "README.md js/README.md", "js/MYREADME.md"),
        (["**/*src/**"], "a/src/app.js my-src/code/js/app.js", "srcs/a"),
        (["**/*-post.md"], "my-post.md path/their-post.md", "post.md"),
        (["**/migrate-*.sql"], "migrate-10909.sql db/migrate-v1.0.sql db/sept/migrate-v1.sql", "db/migrate-1/a.sql"),
        (["*.md", "!README.md"], "hello.md", "README.md docs/hello.md"),
        (["*.md", "!README.md", "README*"], "hello.md README.md README.doc", ""),
        # Besides those.
        (["tools/scripts"], "tools/scripts tools/scripts/a.sh", "tools/scripts2/a.sh"),
        (["tools/"], "tools/a/b", "tool/a"),
        (["{a,b/{c,d}}/*.{x,y}"], "a/1.x b/d/2.y", "b/1.x a/1.z"),
        (["v[0-9]+/*"], "v1/a v20/a", "v/a"),
        (["libc++/**", "a+b/*"], "libc++/a a+b/c", "libc/a"),
        ([r"app/\[id\].js"], "app/[id].js", "app/i.js"),
    ],
)
def test_what_a_pattern_matches(patterns, matching, others):
    assert [path for path in f"{matching} {others}".split() if touches(patterns, path)] == matching.split()


@pytest.mark.parametrize(
    ("pattern", "fix"),
    [
        ("packages/one/**!(*.md|*.css)", "no such groups"),
        ("@(a|b)/**", "no such groups"),
        ("^src/.*$", "not regular expressions"),
        (":(exclude)docs", "pathspecs"),
        (r"src\main", "Separate folders with /"),
        ("/src/**", "repository's root"),
        ("./src", "repository's root"),
        ("a/../b", "repository's root"),
        ("", "repository's root"),
        ("[!a]*", "cannot be negated"),
        ("src/?.c", "character before them"),
        ("src/{a}/**", "hold no facts"),
        ("src/{a, b}", "spaces"),
        ("src/{a,b", "no partner"),
        ("[z-a]", "not a set"),
        ("src/*** ", "space"),
        ("!docs/**", "cannot come first"),
        ("{a,b}" * 11, "more than 1,000"),
    ],
)
def test_another_dialect_does_not_load(pattern, fix):
    with pytest.raises(InputError, match=rf"pack.toml:2: components.a.paths\[0\]: .*{re.escape(fix)}"):
        touches([pattern], "x")


@pytest.mark.parametrize("pattern", ["vendor/lib/src/*", "vendor/*/src/**", "**/*.c", "vendor/lib/a.c"])
def test_a_pattern_inside_a_submodule_matches_when_it_moves(pattern):
    assert touches([pattern], "vendor/lib", changed_submodules=["vendor/lib"])
    assert not touches([pattern], "vendor/library", changed_submodules=[])


def test_a_file_that_a_pattern_names_is_no_submodule():
    rules = pack('components = { a.paths = "configure", b.paths = "**.c" }\njobs.a = {}')
    assert planned(rules, "configure").changed_components == ["a"]


def test_many_wildcards_cannot_make_matching_slow():
    # Matching by trying every split would take longer than the age of the universe.
    assert not touches(["*a" * 30 + "*b", "**a" * 30 + "**b", "**/a" * 30 + "/b"], "/".join(["a" * 200] + ["a"] * 200))


def slowly(tokens, path):
    """Whether the tokens match, by trying every way."""

    @cache
    def rest(at, start):
        if at == len(tokens):
            return start == len(path)
        token, ends = tokens[at], range(start, len(path) + 1)
        if token == "**/" and (at == 0 or tokens[at - 1].endswith("/")):
            return any(rest(at + 1, end) for end in ends if end == start or path[end - 1] == "/")
        if token.startswith("**"):
            return any(rest(at + 1, end) for end in ends if path[start:end].endswith(token[2:]))
        if token == "*":
            return any(rest(at + 1, end) for end in ends if "/" not in path[start:end])
        return path[start : start + 1] == token and rest(at + 1, start + 1)

    return rest(0, 0)


names = st.text("ab", min_size=1, max_size=3)
paths = st.lists(names, min_size=1, max_size=4).map("/".join)
globs = st.lists(st.sampled_from(["a", "b", "/", "*", "**", "**/"]), min_size=1, max_size=7).map("".join)


def compiled(glob):
    try:
        return compile_pattern(glob)[0]
    except ValueError:
        return None


@settings(max_examples=500)
@given(globs, st.lists(paths, min_size=1, max_size=8))
def test_matching_agrees_with_trying_every_way(glob, candidates):
    if pattern := compiled(glob):
        tokens = tuple(re.findall(r"\*\*/|\*\*|.", glob + "**" * glob.endswith("/")))
        for path in candidates:
            expected = slowly(tokens, path) or ("*" not in glob and path.startswith(f"{glob}/"))
            assert matches(pattern, path) == expected
            for folder in (path[:at] for at, letter in enumerate(path) if letter == "/" and expected):
                assert reaches_into(pattern, folder)


@given(st.lists(globs, max_size=5), st.lists(paths, max_size=8))
def test_the_indexes_agree_with_trying_each_pattern(texts, candidates):
    patterns = list(filter(None, map(compiled, texts)))
    hits = {path: {n for n, pattern in enumerate(patterns) if matches(pattern, path)} for path in candidates}
    assert PatternList(patterns).select(candidates) == {path for path in candidates if hits[path]}
    owner = Owner(name="a", patterns=tuple(patterns), at=NOWHERE)
    owned = Owners(Paths(owners=(owner,))).answered_for(set(candidates))
    assert owned == {path for path in candidates if hits[path]}
    for number, pattern in enumerate(patterns):
        assert PatternList([pattern]).select(candidates) == {path for path in candidates if number in hits[path]}


@settings(max_examples=500)
@given(st.text("a/*?+[]{},!\\()|^$ .-0", max_size=10), paths)
def test_any_text_is_a_pattern_or_is_refused_with_a_sentence(text, path):
    try:
        patterns = compile_pattern(text)
    except ValueError as error:
        assert str(error).endswith(".")
    else:
        assert all(isinstance(matches(p, path), bool) and isinstance(reaches_into(p, path), bool) for p in patterns)


def test_patterns_with_an_optional_character_agree_with_a_plain_regular_expression():
    rng, spelt = random.Random(1), {"*": "[^/]*", "**": ".*", "/**/": "/(?:.*/)?"}
    matched = 0
    for _ in range(600):
        parts = [rng.choice(words) for _ in range(3) for words in (["a", "ab?", "b?a", "a/b"], [*spelt])] + ["b"]
        if pattern := compiled("".join(parts)):
            plain = re.compile("".join(spelt.get(part, part) for part in parts))
            for path in ("".join(rng.choices("aab/b", k=rng.randint(4, 12))) for _ in range(30)):
                assert matches(pattern, path) == bool(plain.fullmatch(path)), (parts, path)
                matched += matches(pattern, path)
    assert matched > 100
