"""What the console's tests share: finding things on the page, and a network that fails."""

from playwright.sync_api import expect


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def card(page, stream):
    return page.get_by_role("article").filter(has=page.get_by_role("link", name=stream, exact=True))


def approve(card):
    return card.get_by_role("button", name="Approve")


def reject(card):
    return card.get_by_role("button", name="Reject")


def note(card):
    return card.get_by_role("textbox")


def catch_up(page):
    """Reads the journal now, as the page otherwise would within a few seconds."""
    page.evaluate("dispatchEvent(new Event('online'))")


def point_at(page, control):
    """Rests the pointer on it, and gives the place."""
    control.hover()
    box = control.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def claims(journal, count, actor="ana", first=0):
    """The ids of that many proposals to accept a claim."""
    with journal.transaction():
        for number in range(first, first + count):
            given = {"amount": 200 + number, "purpose": f"trip {number}"}
            journal.submit(f"expense/{number}", "submit", given, actor=actor)
        streams = (f"expense/{number}" for number in range(first, first + count))
        return [journal.submit(each, "accept", actor=actor).proposal for each in streams]


def statuses(journal, ids):
    return [journal.proposal(each).status for each in ids]


class Held:
    """Keeps requests from the server until the test says what becomes of each."""

    def __init__(self, page, pattern, times=1):
        self._page, self._routes = page, []
        page.route(pattern, lambda route: self._routes.append(route), times=times)

    def next(self):
        for _ in range(3000):
            if self._routes:
                return self._routes.pop(0)
            self._page.wait_for_timeout(10)
        raise AssertionError("no such request was made")


def outage(page):
    """Gives the function that ends it."""
    page.route("**/api/**", lambda route: route.abort())
    return lambda: page.unroute("**/api/**")


def shows(within, *texts):
    for text in texts:
        expect(within).to_contain_text(text)
