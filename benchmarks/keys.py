"""Plans a pull request in the current checkout and, with --keys, makes its rows' keys as the setup step does.

A real setup step makes keys only when it can reach GitHub, and its requests would hide what the keys themselves take.
"""

import gc
import sys
from pathlib import Path

from control_plane import Facts, load_rules
from control_plane.common.environment import read_environment
from control_plane.gather.checkout.facts import Checkout
from control_plane.gather.event.event_use import EventUse
from control_plane.gather.history.key_facts import gather_key_facts
from control_plane.planning.planner import Planner


def main() -> None:
    gc.set_threshold(200_000)  # As in the commands' own process.
    planner = Planner(load_rules("therock"))
    checkout = Checkout(planner.program, Path())
    sha = checkout.git.run("rev-parse", "HEAD").strip()
    stated = Facts(event="pull_request", workflow="multi_arch_ci.yml", changed_paths=["CMakeLists.txt"], sha=sha)
    run = planner.evaluate(checkout.complete(stated))
    if "--keys" not in sys.argv:
        return

    environment = read_environment({})
    event_use = EventUse(run.facts, checkout.root, environment)
    key_facts = gather_key_facts(planner, run, checkout, event_use, environment)
    if not planner.evaluate(run.facts.changing(key_facts=key_facts)).keys.of_row:
        sys.exit(f"No row has a key. {key_facts.error}")


if __name__ == "__main__":
    main()
