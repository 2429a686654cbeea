"""Names the environment variable that holds a row key, so that it overwrites none that a job relies on."""

import re

ROW_PREFIX = "ROW_"

# Overwriting one of these breaks a job wherever it runs.
_EVERYWHERE = (
    r"PATH|PATHEXT|CDPATH|HOME|USER|USERPROFILE|LOGNAME|SHELL|SHELLOPTS|COMSPEC|SYSTEMROOT|PWD|OLDPWD|IFS|ENV|"
    r"CI|LANG|TERM|TZ|TMP|TEMP|TMPDIR|E?UID|GROUPS|PPID|RANDOM|SECONDS|HOSTNAME|PS\d|NODE_OPTIONS|NODE_PATH|"
    r"PYTHONPATH|PYTHONHOME|\w+_PROXY|(BASH|CONTROL_PLANE_|LC_|LD_|DYLD_|GIT_(DIR|CONFIG|WORK|SSH|EXEC|INDEX)|"
    r"GITHUB_|RUNNER_|ACTIONS_|INPUT_)\w*"
)
# Windows sets these, or its compiler takes options from them.
_OF_WINDOWS = (
    r"OS|WINDIR|SYSTEMDRIVE|HOMEDRIVE|HOMEPATH|USERNAME|USERDOMAIN|COMPUTERNAME|(LOCAL)?APPDATA|ALLUSERSPROFILE|"
    r"PUBLIC|PROGRAM(DATA|FILES|W6432)|COMMONPROGRAMFILES|PSMODULEPATH|NUMBER_OF_PROCESSORS|"
    r"PROCESSOR_(ARCHITECTURE|IDENTIFIER|LEVEL|REVISION)|CL|LINK"
)
# A shell sets these itself, or a common tool takes options or its own folder from them. Variables that exist to be
# set by a build, such as CC, are not among them: a row key of that name is meant to set one.
_OF_TOOLS = (
    r"OSTYPE|HOSTTYPE|MACHTYPE|LINENO|SHLVL|OPTARG|OPTIND|OPTERR|PIPESTATUS|FUNCNAME|GLOBIGNORE|POSIXLY_CORRECT|"
    r"IMAGEOS|IMAGEVERSION|AGENT_TOOLSDIRECTORY|CONDA|XDG_\w+|SSL_CERT_(FILE|DIR)|SSH_AUTH_SOCK|"
    r"GZIP|BZIP2?|ZIP|UNZIP|TAPE|MAKE|MAKELEVEL"
)


def plain_variable(key: str) -> str:
    """Return a row key as a variable's name, whether or not that name is free."""
    return key.upper().replace("-", "_")


def variable_for(key: str) -> str:
    """Return the variable of a row key. One that a system, a shell or a tool relies on gets ROW_ in front."""
    name = plain_variable(key)
    if re.fullmatch(_EVERYWHERE, name) or matters_to_some_jobs(name):
        return ROW_PREFIX + name
    return name


def matters_on_windows(variable: str) -> bool:
    """Tell whether Windows or its compiler relies on the variable."""
    return bool(re.fullmatch(_OF_WINDOWS, variable))


def matters_to_some_jobs(variable: str) -> bool:
    """Tell whether only Windows or particular tools rely on the variable, so that most jobs never meet it."""
    return matters_on_windows(variable) or bool(re.fullmatch(_OF_TOOLS, variable))
