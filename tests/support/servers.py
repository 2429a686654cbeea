"""HTTP servers on loopback."""

import ssl
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit
from xml.sax.saxutils import escape

DROP = "drop the connection"


class Server:
    """Subclasses give `answer(method, path, query, headers, body)`: (status, headers, bytes) or DROP."""

    certificate = None  # A PEM file with a key and its certificate. With one, the server speaks TLS.

    def __enter__(self):
        owner = self
        self.stopping = threading.Event()

        class Handler(BaseHTTPRequestHandler):
            disable_nagle_algorithm = True

            def handle_any(self):
                address = urlsplit(self.path)
                body = self.rfile.read(int(self.headers.get("Content-Length") or 0))
                reply = owner.answer(self.command, address.path, dict(parse_qsl(address.query)), self.headers, body)
                if reply != DROP:
                    status, headers, data = reply
                    with suppress(OSError):
                        self.send_response(status)
                        for name, value in ({"Content-Length": len(data)} | headers).items():
                            self.send_header(name, str(value))
                        self.end_headers()
                        self.wfile.write(data)

            do_GET = do_POST = do_PATCH = do_DELETE = handle_any

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        if self.certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(self.certificate)
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
            self.url = self.url.replace("http:", "https:")
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.stopping.set()
        self._server.shutdown()
        self._server.server_close()

    def hang(self):
        self.stopping.wait(60)
        return DROP


class Site(Server):
    """Serves `pages`: text, a whole reply, or a function that gives either. Lists `keys` as S3 does.

    Those also in `empty` have no bytes.
    """

    def __init__(self):
        self.pages, self.keys, self.requests = {}, [], []
        self.empty = set()

    def answer(self, method, path, query, headers, body):
        self.requests.append(path)
        page = self.pages.get(path)
        page = page() if callable(page) else page
        if page is None and "list-type" in query:
            page = self._listing(path.strip("/"), query)
        if isinstance(page, str) and page != DROP:
            return 200, {"Content-Type": "application/json" if page[:1] == "{" else "text/html"}, page.encode()
        return page or (404, {}, b"")

    def _listing(self, bucket, query, size=20):
        keys = sorted(key.partition("/")[2] for key in self.keys if key.startswith(f"{bucket}/{query['prefix']}"))
        start = int(query.get("continuation-token", 0))
        more = f"<NextContinuationToken>{start + size}</NextContinuationToken>" * (start + size < len(keys))
        contents = "".join(
            f"<Contents><Key>{escape(key)}</Key><Size>{0 if f'{bucket}/{key}' in self.empty else 100}</Size></Contents>"
            for key in keys[start : start + size]
        )
        return (
            '<ListBucketResult xmlns="http://s3.amazonaws.com/doc/2006-03-01/">'
            f"<IsTruncated>{str(bool(more)).lower()}</IsTruncated>{more}{contents}</ListBucketResult>"
        )


def links(*names):
    return "<html><body>" + "".join(f'<a href="{name}">x</a>' for name in names) + "</body></html>"
