"""Finds where the pack has fallen behind its checkout."""

from collections.abc import Iterator

from control_plane.checks.findings import Finding
from control_plane.checks.rules.subject import CheckedPack
from control_plane.gather.checkout.path_filters import digest_of_file


def check(pack: CheckedPack) -> Iterator[Finding]:
    for at in pack.program.discovery.left_over:
        if pack.own.has(at):
            yield pack.warning(
                at, "the checkout no longer has this entry; remove it, or list it in `replace` to keep it"
            )
    for name, source in pack.program.checkout.items():
        is_here = (pack.checkout.root / source.file).is_file()
        if source.filters and is_here and source.filters != digest_of_file(pack.checkout.root, source.file):
            yield pack.finding(
                pack.program.facts[pack.program.names[name]].at,
                f"the path filters or conditions of {source.file} have changed, so the rules that copy them are off; "
                f"run `control-plane adopt {source.file}` again",
            )
    for file, differences in pack.drift.items():
        for difference in differences:
            yield Finding(place=file, message=f"drift: {difference}; update the pack")
