import shutil
import threading
from contextlib import ExitStack

import pytest
from serving import CLERK_KEY, WEBHOOK_SECRET, MockClerk, client, in_thread, secret_for

_QUIET_BROWSER = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]


@pytest.fixture
def url(expenses, monkeypatch):
    monkeypatch.setenv("CLERK_WEBHOOK_SIGNING_SECRET", WEBHOOK_SECRET)
    with in_thread(expenses) as address:
        yield address


@pytest.fixture
def api(url, journal):
    """Gives a client with a new token."""
    with ExitStack() as clients:
        yield lambda name="ana", role="approve": clients.enter_context(
            client(url, secret_for(journal, name, role))
        )


@pytest.fixture
def claim(expenses):
    """The id of ana's pending proposal to accept expense/1."""
    expenses.submit("expense/1", "submit", {"amount": 120}, actor="ana")
    return expenses.submit("expense/1", "accept", actor="ana").proposal


@pytest.fixture
def clerk(monkeypatch):
    with MockClerk() as mock:
        monkeypatch.setenv("CLERK_API_URL", mock.url)
        monkeypatch.setenv("CLERK_SECRET_KEY", CLERK_KEY)
        threading.Thread(target=mock.serve_forever, args=[0.01], daemon=True).start()
        yield mock
        mock.shutdown()


# Not for the session: Playwright's event loop would be running during other folders' tests.
@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=_QUIET_BROWSER)


@pytest.fixture
def console(browser, journal):
    """Gives a page that is signed in. A script's error or a breach of the policy fails the test."""
    from playwright.sync_api import expect

    expect.set_options(timeout=30_000)
    faults = []

    def sign_in(url, name="bo", role="approve", view=""):
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda m: "Failed to load" in m.text or faults.append(m.text))
        page.goto(f"{url}/#{view}")
        page.get_by_label("Token").fill(secret_for(journal, name, role))
        page.get_by_role("button", name="Sign in").click()
        page.get_by_role("button", name="Sign out").wait_for()
        return page

    with browser.new_context(timezone_id="Asia/Tokyo") as context:
        yield sign_in
        assert context.cookies() == []
    assert faults == []
