"""Refuses an input whose environment variable belongs to the runner, so that it never takes the runner's value."""

import re

from control_plane.pack.read.node import Node

# Each is set without the workflow asking, or changes how the planner's own step runs when the workflow sets it.
_OWNERS = {
    "GitHub's runner": r"CI|(GITHUB|RUNNER|ACTIONS)_\w+|INPUT_(COMMAND|RULES|PATH|JOB|ARGS|NEEDS|PYTHON|SHADOW|TOKEN)",
    "the system or the shell": (
        r"PATH|HOME|USER|LOGNAME|MAIL|SHELL|PWD|OLDPWD|SHLVL|TERM|LANG|LANGUAGE|TZ|TMP|TEMP|TMPDIR|HOSTNAME|DISPLAY|"
        r"EDITOR|PAGER|IFS|CDPATH|E?UID|PPID|GROUPS|RANDOM|SECONDS|LINENO|OPTIND|OPTERR|PS\d|SHELLOPTS|OSTYPE|"
        r"HOSTTYPE|MACHTYPE|BASH|BASHOPTS|BASHPID|BASH_(ENV|VERSION)|INVOCATION_ID|JOURNAL_STREAM|COMMAND_MODE|"
        r"SSH_(AUTH_SOCK|CLIENT|CONNECTION|TTY)|LD_(LIBRARY_PATH|PRELOAD)|(LC|XDG|XPC|DYLD|SUDO|SYSTEMD)_\w+"
    ),
    "Windows": (
        r"OS|WINDIR|COMSPEC|PATHEXT|PROMPT|PUBLIC|SYSTEM(ROOT|DRIVE)|HOME(DRIVE|PATH)|USER(NAME|DOMAIN|PROFILE)|"
        r"COMPUTERNAME|SESSIONNAME|(LOCAL)?APPDATA|ALLUSERSPROFILE|(COMMON)?PROGRAM(DATA|FILES|W6432)|PSMODULEPATH|"
        r"MSYSTEM|NUMBER_OF_PROCESSORS|PROCESSOR_(ARCHITECTURE|IDENTIFIER|LEVEL|REVISION)"
    ),
    "the runner's image": (
        r"IMAGE(OS|VERSION)|AGENT_TOOLSDIRECTORY|DEBIAN_FRONTEND|ACCEPT_EULA|CONDA|CHROME_BIN|SWIFT_PATH|NVM_DIR|"
        r"(JAVA|ANT|GRADLE|CARGO|RUSTUP|PIPX)_HOME\w*|ANDROID_(HOME|SDK_ROOT|NDK(_\w*(HOME|ROOT))?)|GOROOT\w*|"
        r"VCPKG_INSTALLATION_ROOT|PG(USER|PASSWORD|DATA|BIN|ROOT)|KUBERNETES_(SERVICE_\w+|PORT\w*)"
    ),
    "the programs that plan the run": (
        r"CONTROL_PLANE_\w+|GH_TOKEN|PYTHON(PATH|HOME|UNBUFFERED)|VIRTUAL_ENV|NODE_(OPTIONS|PATH)|"
        r"(HTTPS?|ALL|NO)_PROXY|SSL_CERT_(FILE|DIR)|(REQUESTS|CURL)_CA_BUNDLE|PIP_((EXTRA_)?INDEX_URL|FIND_LINKS)|"
        r"GIT_(DIR|WORK_TREE|INDEX_FILE|EXEC_PATH|(CONFIG|SSH)\w*)"
    ),
}


def check_input_variable(name: str, node: Node) -> None:
    """Refuse the input if its variable has an owner on any system, since a pack may be planned on all of them."""
    variable = name.upper()
    for owner, variables in _OWNERS.items():
        if re.fullmatch(variables, variable):
            node.fail(
                f"An input is read from the variable of its name, and {variable} belongs to {owner}. "
                f"Rename the input, for example to build_{name}, and set BUILD_{variable} in its place."
            )
