"""One browser tab on the board, and what a visitor does in it."""

from urllib.parse import parse_qs, urlencode, urlsplit

from playwright.sync_api import expect

DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 800}
_SETTLED = """() => document.querySelector("#pb-root:not([aria-busy]) .pb-page")
    && [...document.querySelectorAll(".plot")].every((plot) => plot.querySelector(".point"))"""
_WATCH_FOR_COPIED = """(button) => new MutationObserver(() => (window.copied ||= button.textContent === "Copied"))
    .observe(button, { childList: true })"""


class Visitor:
    """`faults` collects dialogs, script errors, failed requests and requests to any other host."""

    def __init__(self, page, url, also=None):
        self.page, self.url, self.faults = page, url, []
        own = (url, also or url, "data:", f"blob:{url}")
        page.on("request", lambda request: request.url.startswith(own) or self.faults.append(request.url))
        page.on("console", lambda line: line.type == "error" and self.faults.append(f"{line.text} {line.location}"))
        page.on("pageerror", lambda error: self.faults.append(error.stack))
        page.on("dialog", lambda dialog: (self.faults.append(dialog.message), dialog.dismiss()))

    def open(self, **params):
        return self.load(f"{self.url}?{urlencode(params, doseq=True)}")

    def load(self, link):
        self.page.goto(link)
        return self.settle()

    def jump(self, **params):
        """To a view, as through the history, which spares loading the whole app again."""
        script = "(query) => { history.pushState(null, '', query); dispatchEvent(new PopStateEvent('popstate')); }"
        self.page.evaluate(script, f"?{urlencode(params, doseq=True)}")
        return self.settle()

    def settle(self):
        self.page.wait_for_function(_SETTLED)
        return self

    def find(self, selector, **filters):
        return self.page.locator(selector, **filters)

    def field(self, label):
        return self.page.get_by_label(label, exact=True)

    def click(self, target):
        target.click()
        self.settle()

    def follow(self, name):
        self.click(self.page.get_by_role("link", name=name, exact=True).first)

    def switch_to(self, tab):
        self.click(self.page.get_by_role("tab", name=tab))

    def choose(self, label, value):
        self.field(label).select_option(value)
        self.settle()

    def search(self, text):
        self.find("#pb-search").fill(text)
        self.wait_for_param("search", text)

    def wait_for_param(self, name, value):
        script = "([name, value]) => (new URLSearchParams(location.search).get(name) ?? '') === value"
        self.page.wait_for_function(script, arg=[name, value])
        self.settle()

    def click_point(self, plot, number):
        """Plotly takes clicks on a layer above its points, and only on a point that it shows as hovered."""
        plot.scroll_into_view_if_needed()
        point, before = plot.locator(".scatterlayer .point").nth(number), self.page.url
        point.hover(force=True)
        expect(plot.locator(".hovertext")).to_be_visible()
        point.click(force=True)
        self.page.wait_for_url(lambda url: url != before)
        self.settle()

    def copy_permalink(self):
        button = self.find("[data-copy]")
        # It says "Copied" only for a moment, which a slow machine could miss.
        button.evaluate(_WATCH_FOR_COPIED)
        button.click()
        self.page.wait_for_function("window.copied && delete window.copied")
        return self.page.evaluate("navigator.clipboard.readText()")

    def rows(self, table="leaderboard"):
        return self.find(f'[data-table="{table}"] tbody tr')

    def row(self, name):
        return self.rows().filter(has=self.page.get_by_role("link", name=name, exact=True))

    def column(self, key, table="leaderboard"):
        return self.rows(table).locator(f'[data-column="{key}"]').all_inner_texts()

    @property
    def params(self):
        query = urlsplit(self.page.evaluate("location.href")).query
        return {name: values[0] for name, values in parse_qs(query).items()}

    @property
    def n_items(self):
        """On the Items tab, how many pass the filters."""
        return first_number(self.find("#pb-root [role=status] > strong").inner_text())


def first_number(text):
    return int(text.split()[0].replace(",", ""))
