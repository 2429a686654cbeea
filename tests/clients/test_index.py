"""How a package index's page is read, seen through `pin`."""

import json

import pytest
from support.running import cli
from support.servers import links

WHEEL = "torch-2.9+rocm7.0.0-py3-none-any.whl"


def pin(site, page, status=0):
    site.pages["/index.html"] = page
    return cli("pin", "torch", "--index", f"{site.url}/index.html", "--rocm-version", "7.0.0", status=status)


@pytest.mark.parametrize("count", [12, 300])
def test_a_name_that_stands_for_a_huge_number_of_tags_is_skipped(site, count):
    fields = [".".join([real, *(f"x{n}" for n in range(count))]) for real in ("py3", "none", "any")]
    assert pin(site, links(WHEEL, f"torch-3.0+rocm7.0.0-{'-'.join(fields)}.whl")).stdout == "2.9+rocm7.0.0\n"


def test_the_content_type_gives_the_format(site):
    body = json.dumps({"files": [{"filename": WHEEL, "url": WHEEL}]}).encode()
    assert pin(site, (200, {"Content-Type": "application/vnd.pypi.simple.v1+json"}, body)).stdout == "2.9+rocm7.0.0\n"
    assert "content type 'text/plain'" in pin(site, (200, {"Content-Type": "text/plain"}, body), status=1).stderr


@pytest.mark.parametrize("data", [{}, {"meta": {"api-version": "2.0"}, "files": []}])
def test_other_json_is_not_an_empty_index(site, data):
    assert "not a package index" in pin(site, json.dumps(data), status=1).stderr
