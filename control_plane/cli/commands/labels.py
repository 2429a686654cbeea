"""Lists the pack's labels and what each does. The JSON holds one request for GitHub's API for each label."""

import json
import sys
from argparse import ArgumentParser, Namespace
from dataclasses import asdict

from control_plane.cli import options
from control_plane.common.escaping import log_json, log_line
from control_plane.report.document import show, to_markdown
from control_plane.report.labels import github_labels, labels_document


def arguments(parser: ArgumentParser) -> None:
    options.add_format(parser, "text", "markdown", "json")


def run(args: Namespace) -> int:
    program = options.rules(args)
    if args.format == "json":
        labels, warnings = github_labels(program)
        for warning in warnings:
            print(log_line(f"warning: {warning}"), file=sys.stderr)
        print(log_json(json.dumps([asdict(label) for label in labels], indent=2)))
    elif args.format == "markdown":
        print(to_markdown(labels_document(program), sys.maxsize), end="")
    else:
        show(labels_document(program))
    return 0
