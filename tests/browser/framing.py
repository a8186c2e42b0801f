"""A stand-in for a Space's page on the Hub: the board in a frame of another origin, as tall as its content.

It speaks the host's side of iframe-resizer 4, whose other side Gradio ships, and keeps the address bar as the Hub's
documentation describes.
"""

import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.browser.visitor import Visitor

HEADER_PX = 120
PATIENCE_SECONDS = 60
_PAGE = """<!doctype html><link rel="icon" href="data:,">
<body style="margin: 0; min-height: 100vh; display: flex; flex-direction: column">
<header style="height: %(header)dpx">A Space</header>
<iframe scrolling="no" style="border: 0; flex-grow: 1" allow="clipboard-read; clipboard-write"
  sandbox="allow-downloads allow-forms allow-modals allow-popups allow-same-origin allow-scripts"></iframe>
<script>
const frame = document.querySelector("iframe");
const greeting = "[iFrameSizer]space:0:false:false:32:true:true:null:bodyOffset:null:null:0:false:parent:scroll";
frame.src = "%(board)s" + location.search;
const greet = () => frame.contentWindow.postMessage(greeting, "*");
frame.addEventListener("load", greet); // the frame says "Ready" only if its script arrives after its page
addEventListener("message", ({ data }) => {
  if (data.queryString !== undefined) history.replaceState(null, "", data.queryString);
  if (data === "[iFrameResizerChild]Ready") greet();
  if (!data.startsWith?.("[iFrameSizer]")) return;
  const [, height, , kind] = data.split(":");
  if (kind === "scrollToOffset") scrollTo(0, frame.offsetTop + Number(height));
  if (kind === "init" || kind === "size") requestAnimationFrame(() => (frame.style.height = `${height}px`));
});
</script>"""


@contextmanager
def space_around(board_url):
    """Yields the address of the page around the board."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write((_PAGE % {"header": HEADER_PX, "board": board_url}).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


class FramedVisitor(Visitor):
    """`page` is the board's frame, and `window` the page around it."""

    def __init__(self, page, url, space_url):
        super().__init__(page, url, also=space_url)
        self.window, self.url = page, space_url

    def load(self, link):
        self.window.goto(link)
        return self.enter()

    def enter(self):
        self.page = self.window.wait_for_selector("iframe").content_frame()
        return self.settle()

    def expect_top_of(self, target, between):
        """Waits until its top edge is between these heights of the window."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not between[0] <= (top := target.bounding_box()["y"]) <= between[1]:
            assert time.monotonic() < deadline, top
            self.window.wait_for_timeout(50)
