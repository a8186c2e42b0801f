// A Space shows this page in a frame of another origin, as tall as its content. The page around it does the scrolling
// and has the address bar, so here the window's own scroll position is always 0 and its height is the content's.
const isFramed = window.parent !== window;
const RULER_STRIPS = 100;
const GROWTH_WAIT_MS = 3000;
let hiddenAbove = 0; // how much of the frame has been scrolled out of sight
let shownHeight = null;
let growthWait = new AbortController();

const scrollPosition = () => scrollY + hiddenAbove;
const placeOf = (node) => node.getBoundingClientRect().top + scrollY;

function scrollPageTo(y) {
  growthWait.abort();
  if (!isFramed) return window.scrollTo(0, y);
  if (y <= 0 && !scrollPosition()) return; // the Hub's header may be in sight, and should stay
  if (window.parentIFrame) {
    window.parentIFrame.scrollToOffset(0, Math.max(0, Math.round(y)));
  } else {
    const mark = Object.assign(document.createElement("div"), { style: `position: absolute; top: ${y}px` });
    document.body.appendChild(mark).scrollIntoView();
    mark.remove();
  }
  // The frame grows a moment after its content, and until then the page around it may be too short.
  if (document.documentElement.scrollHeight <= innerHeight + 1) return; // the resizer rounds down
  const wait = (growthWait = new AbortController());
  window.addEventListener("resize", () => scrollPageTo(y), { signal: wait.signal });
  setTimeout(() => wait.abort(), GROWTH_WAIT_MS);
}

const scrollToTopOf = (node) => scrollPageTo(placeOf(node) - 10);
const scrollToMiddleOf = (node) => scrollPageTo(placeOf(node) - (shownHeight ?? innerHeight) / 2);

// Keeps `--hidden-above` and `--hidden-below` true, which fixed and sticky elements add to their offsets.
// It measures with strips down the frame. The Hub's resizer could tell, but has one listener, which Gradio takes.
function watchScrolling(onScroll) {
  window.addEventListener("scroll", onScroll, { passive: true });
  if (!isFramed) return;
  const ruler = Object.assign(document.createElement("div"), { id: "pb-ruler" });
  const strips = Array.from({ length: RULER_STRIPS }, () => ruler.appendChild(document.createElement("div")));
  const inSight = new Map();
  const measure = (changes) => {
    for (const { target, isIntersecting, intersectionRect } of changes) {
      if (isIntersecting) inSight.set(target, intersectionRect);
      else inSight.delete(target);
    }
    if (!inSight.size) return;
    const bottom = Math.max(...[...inSight.values()].map((part) => part.bottom));
    hiddenAbove = Math.round(Math.min(...[...inSight.values()].map((part) => part.top)));
    shownHeight = bottom - hiddenAbove;
    document.documentElement.style.setProperty("--hidden-above", `${hiddenAbove}px`);
    document.documentElement.style.setProperty("--hidden-below", `${Math.max(0, innerHeight - bottom)}px`);
    onScroll();
  };
  const observer = new IntersectionObserver(measure, { threshold: Array.from({ length: 21 }, (_, n) => n / 20) });
  const observeAfresh = () => {
    observer.disconnect();
    strips.forEach((strip) => observer.observe(strip));
  };
  document.body.append(ruler);
  window.addEventListener("resize", observeAfresh);
  observeAfresh();
}

// Whoever frames the page is told, so this leaves out a private Space's `__sign` token.
function tellAddressBar() {
  const params = new URLSearchParams(location.search);
  params.delete("__sign");
  if (isFramed) window.parent.postMessage({ queryString: `?${params}` }, "*");
}
