"""An OpenAI-compatible server on loopback that gives scripted replies.

    with ModelServer(monkeypatch, "not JSON", {"task": "Sit.", "confidence": 0.9}) as server:
        ...
    assert server.asked == ["small", "small"]

A reply is text (the message), a dict (sent as its JSON), a `CutOff`, a `Status`, `SILENCE`,
`TRICKLE`, `HANG_UP`, or a function of the request's body that gives one of these. The last reply
repeats. Or import the `model` fixture, and call `model.script(...)`.
"""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import pytest

KEY = "sk-test-0123456789abcdef"
SILENCE, TRICKLE, HANG_UP = object(), object(), object()


class CutOff(NamedTuple):
    text: str
    finish_reason: str = "length"


class Status(NamedTuple):
    """A raw response. Without a body, it has an error in the API's form."""

    code: int
    body: object = None
    headers: tuple = (("Retry-After", "0"),)


class ModelServer:
    """`requests` has each request's JSON body, and `headers` its headers."""

    def __init__(self, monkeypatch, *replies, models="small", key=KEY, timeout=None):
        self.requests, self.headers = [], []
        self.script(*replies)
        self._closing = threading.Event()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.scripted = self
        threading.Thread(target=self._http.serve_forever, args=[0.01], daemon=True).start()
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"
        self._monkeypatch = monkeypatch
        self.configure(url=self.url, models=models, key=key, timeout=timeout or "")

    def configure(self, **settings):
        """Set INNER_OS_LLM_* variables: `configure(models="small,large")`."""
        for name, value in settings.items():
            self._monkeypatch.setenv(f"INNER_OS_LLM_{name.upper()}", str(value))

    def script(self, *replies):
        self._replies = list(replies) or [Status(500)]

    @property
    def asked(self):
        """The model of each request."""
        return [request["model"] for request in self.requests]

    @property
    def prompts(self):
        """All the text of each request."""
        return ["\n".join(m["content"] for m in request["messages"]) for request in self.requests]

    def close(self):
        self._closing.set()
        self._http.shutdown()
        self._http.server_close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def _reply_to(self, request, headers):
        self.requests.append(request)
        self.headers.append(headers)
        reply = self._replies.pop(0) if len(self._replies) > 1 else self._replies[0]
        return reply(request) if callable(reply) else reply


@pytest.fixture
def model(monkeypatch):
    with ModelServer(monkeypatch) as server:
        yield server


def completion(content, finish_reason="stop"):
    message = {"role": "assistant", "content": content}
    choice = {"index": 0, "message": message, "finish_reason": finish_reason}
    return {"id": "chatcmpl-1", "object": "chat.completion", "created": 0, "choices": [choice]}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        # A client that has had enough hangs up.
        with suppress(ConnectionError):
            if self.path == "/v1/chat/completions":
                self._perform(self.server.scripted._reply_to(request, self.headers))
            else:
                self._send(Status(404))

    def _perform(self, reply):
        closing = self.server.scripted._closing
        if reply is SILENCE:
            closing.wait()
        elif reply is TRICKLE:
            self.send_response(200)
            self.end_headers()
            while not closing.wait(0.02):
                self.wfile.write(b" ")
        elif isinstance(reply, Status):
            self._send(reply)
        elif isinstance(reply, CutOff):
            self._send(Status(200, completion(*reply)))
        elif reply is not HANG_UP:
            text = reply if isinstance(reply, str) else json.dumps(reply)
            self._send(Status(200, completion(text)))

    def _send(self, status):
        body = {"error": {"message": "scripted"}} if status.body is None else status.body
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status.code)
        for header in (("Content-Type", "application/json"), *status.headers):
            self.send_header(*header)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass
