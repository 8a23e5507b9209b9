"""A backend for the API diff, whose routes a test gives."""

import json

import yaml

SERVER = """
import gzip, json, os, time, uuid
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOKEN, SESSION = "issued-" + uuid.uuid4().hex, "issued-" + uuid.uuid4().hex

class Handler(BaseHTTPRequestHandler):
    def answer(self, value, status=200, **headers):
        self.send_response(status)
        for name, text in headers.items():
            self.send_header(name.replace("_", "-"), text)
        self.end_headers()
        self.wfile.write(value if isinstance(value, bytes) else json.dumps(value).encode())

    def forever(self, piece, pause):
        self.answer(b"")
        while True:
            self.wfile.write(piece)
            time.sleep(pause)

    def do_GET(self):
        now = datetime.now(UTC)
        eval(json.load(open("routes.json"))[self.path.partition("?")[0]])

ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"""


def backend(routes, /, **settings):
    """Each route is a Python expression. By default, each is called."""
    settings = {"start": "python3 server.py", "endpoints": [{"path": path} for path in routes]} | settings
    config = {"test": {"enabled": False}, "scan": {"enabled": False}, "apidiff": settings}
    return {"server.py": SERVER, "routes.json": json.dumps(routes), ".fumehood.yaml": yaml.safe_dump(config)}
