"""A private repository, served on loopback by git's own HTTP back end."""

import base64
import os
import subprocess
from urllib.parse import urlencode

from support.servers import Server


class GitServer(Server):
    """Serves the repositories in `folder` to a client that gives `token`, or sends it on to `moved_to`."""

    def __init__(self, folder, token):
        self.folder, self.moved_to = folder, ""
        self.expected = "basic " + base64.b64encode(f"x-access-token:{token}".encode()).decode()
        self.authorizations = []  # Those of each request.

    def answer(self, method, path, query, headers, body):
        given = headers.get_all("Authorization", [])
        self.authorizations.append(given)
        if self.moved_to:
            return 301, {"Location": f"{self.moved_to}{path}?{urlencode(query)}"}, b""
        if len(given) > 1:  # As GitHub does.
            return 400, {}, b"Duplicate header: Authorization"
        if [value.replace("Basic ", "basic ") for value in given] != [self.expected]:
            return 401, {"WWW-Authenticate": 'Basic realm="git"'}, b""
        variables = {
            "GIT_PROJECT_ROOT": str(self.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": headers.get("Git-Protocol", ""),
            "REQUEST_METHOD": method,
            "PATH_INFO": path,
            "QUERY_STRING": urlencode(query),
            "CONTENT_TYPE": headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": headers.get("Content-Encoding", ""),
            "PATH": os.environ["PATH"],
        }
        done = subprocess.run(["git", "http-backend"], input=body, env=variables, capture_output=True, check=True)
        head, _, content = done.stdout.partition(b"\r\n\r\n")
        fields = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
        return int(fields.pop("Status", "200")[:3]), fields, content
