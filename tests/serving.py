"""Servers on loopback: ours, as a thread or a process, and a stand-in for Clerk's."""

import asyncio
import hmac
import json
import socket
import subprocess
import threading
import time
from base64 import b64decode, b64encode
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import httpx
import uvicorn
from support import INNER_OS, make, step

from inner_os.web import tokens
from inner_os.web.app import application

# The secret of Svix's published example.
WEBHOOK_SECRET = "whsec_plJ3nmyCDGBKInavdOK15jsl"
CLERK_KEY = "sk_test_for_the_mock"
DIARY = make(
    [step("write", "a", "=", set={"text": "cmd.text"})],
    states=["a"],
    name="diary",
    personal=True,
    data={"text": ""},
    commands={"write": {"text": "str"}},
)


def client(url, token=None):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    # Plain HTTP has no use for the certificates, which are slow to load.
    return httpx.Client(base_url=url, headers=headers, trust_env=False, verify=False, timeout=60)


def secret_for(journal, name, role):
    return tokens.issue(journal, name, role, actor="admin")[1]


@contextmanager
def in_thread(journal, **options):
    config = uvicorn.Config(application(journal, **options), lifespan="off", log_config=None)
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = server.force_exit = True
            thread.join()


@contextmanager
def in_process(location, *options):
    command = [*INNER_OS, "serve", "--db", location, "--port", "0", "--json", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            yield json.loads(process.stdout.readline())["url"], process
        finally:
            process.terminate()
            process.wait()


def signed(body, *, age=0, secret=WEBHOOK_SECRET):
    """Svix's headers for a body, worked out without the library that checks them."""
    stamp = str(int(time.time()) - age)
    key = b64decode(secret.removeprefix("whsec_"))
    digest = hmac.digest(key, f"msg_1.{stamp}.".encode() + body, "sha256")
    signature = f"v1,{b64encode(digest).decode()}"
    return {"svix-id": "msg_1", "svix-timestamp": stamp, "svix-signature": signature}


def deletion(user):
    data = {"id": user, "object": "user", "deleted": True}
    return json.dumps({"type": "user.deleted", "object": "event", "data": data}).encode()


def deliver(url, body, headers=None):
    with client(url) as caller:
        headers = signed(body) if headers is None else headers
        return caller.post("/api/webhooks/clerk", content=body, headers=headers)


class MockClerk(ThreadingHTTPServer):
    """`GET /v1/users` and `/v1/users/{id}`. `faults` has answers to give first, by path."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.users, self.unlisted, self.faults, self.paths = set(), set(), {}, []

    def answer(self, target, authorization):
        url = urlsplit(target)
        query = parse_qs(url.query)
        self.paths.append(url.path)
        if self.faults.get(url.path):
            return self.faults[url.path].pop(0)
        if authorization != f"Bearer {CLERK_KEY}":
            return 401, {"errors": [{"code": "clerk_key_invalid"}]}, {}
        if url.path == "/v1/users":
            if len(query["user_id"]) > 100:
                return 422, {"errors": [{"code": "form_param_exceeds_allowed_size"}]}, {}
            found = [
                {"id": user} for user in query["user_id"] if user in self.users - self.unlisted
            ]
            return 200, found[: int(query.get("limit", [10])[0])], {}
        if (user := url.path.removeprefix("/v1/users/")) in self.users:
            return 200, {"id": user}, {}
        return 404, {"errors": [{"code": "resource_not_found"}]}, {}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        status, document, headers = self.server.answer(self.path, self.headers["Authorization"])
        body = document if isinstance(document, bytes) else json.dumps(document).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def as_agent(location, calls, *options):
    """The tools of `inner-os mcp` and the results of some calls, through the SDK's own client."""
    from mcp import Client, StdioServerParameters, stdio_client

    command, *args = [*INNER_OS, "mcp", "--db", location, *options]

    async def talk():
        async with Client(stdio_client(StdioServerParameters(command=command, args=args))) as agent:
            tools = (await agent.list_tools()).tools
            return tools, [await agent.call_tool(name, given) for name, given in calls]

    # In a thread of its own, as Playwright keeps an event loop running in this one.
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(asyncio.run, talk()).result()
