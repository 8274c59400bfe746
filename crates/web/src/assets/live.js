// Keeps a page current. The server renders and escapes everything; this only swaps in the parts that have changed.
const main = document.querySelector("main");
const parts = (page) => [page.getElementById("top"), ...page.querySelector("main").children];
let served = new Map(parts(document).map((part) => [part.id, part.outerHTML]));

const isShared = "shared" in document.body.dataset;
// In the local view each path begins with the token, but for that of the first visit.
const root = new URL(".", document.currentScript.src).pathname;
const address = new URL(location);
if (!(address.pathname + "/").startsWith(root)) address.pathname = root + address.pathname.slice(1);
["token", "done"].forEach((name) => address.searchParams.delete(name));
history.replaceState(null, "", address);
setTimeout(() => document.getElementById("done")?.toggleAttribute("hidden"), 10000);

// Runs `work` for one caller at a time, and once more after `pause` if it was called meanwhile.
function paced(work, pause) {
  let running = false, again = false;
  return async () => {
    again = true;
    if (running) return;
    for (running = true; again; await new Promise((done) => setTimeout(done, pause))) {
      again = false;
      await work().catch(() => {});
    }
    running = false;
  };
}

// Whoever uses the keyboard, or has scrolled or unfolded something, keeps their place.
function keepingPlace(part, change) {
  const stops = () => [...part.querySelectorAll("a, button, summary, [tabindex]")];
  const name = (stop) => stop.getAttribute("href") ?? stop.tagName;
  const focused = stops().includes(document.activeElement) && name(document.activeElement);
  const views = () => [...part.querySelectorAll("details, .scroll, pre")];
  const before = views().map(({ open, scrollLeft, scrollTop }) => ({ open, scrollLeft, scrollTop }));
  change();
  views().forEach((view, at) => Object.assign(view, before[at]));
  stops().find((stop) => name(stop) === focused)?.focus({ preventScroll: true });
}

// A panel that says when it was filled shows what no status does, so it is filled again for as long as it is seen. A slow
// one rests longer.
function load(panel) {
  panel.load ??= paced(async () => {
    clearTimeout(panel.timer);
    if (document.hidden || !panel.isConnected) return;
    const began = performance.now(), content = panel.querySelector(".content");
    let again = true;
    try {
      const answer = await fetch(panel.dataset.source);
      if (!answer.ok) return;
      const fresh = Object.assign(document.createElement("div"), { innerHTML: await answer.text() });
      const asked = fresh.querySelector(".asked");
      asked?.remove();
      // What has not changed is left alone, since someone may have selected it.
      if (panel.shown !== fresh.innerHTML) {
        panel.shown = fresh.innerHTML;
        keepingPlace(panel, () => content.replaceChildren(...fresh.childNodes));
      }
      content.querySelector(".asked")?.remove();
      if (asked) content.append(asked);
      again = !!asked;
    } finally {
      if (again) panel.timer = setTimeout(panel.load, Math.max(3000, 4 * (performance.now() - began)));
    }
  }, 1000);
  panel.load();
}

const refresh = paced(async () => {
  const answer = await fetch(location.href);
  // The session is over, and only the page itself can follow to the provider.
  if (answer.status === 401 && isShared) return location.reload();
  const page = new DOMParser().parseFromString(await answer.text(), "text/html");
  const fresh = parts(page), before = served;
  served = new Map(fresh.map((part) => [part.id, part.outerHTML]));
  [...main.children].filter((part) => !served.has(part.id)).forEach((part) => part.remove());
  let last;
  for (const part of fresh) {
    const shown = document.getElementById(part.id);
    if (!shown) {
      last.after(part);
      if (part.dataset.source) load(part);
    } else if (before.get(part.id) !== served.get(part.id) && part.id !== "filters") {
      if (part.dataset.source) {
        Object.assign(shown.dataset, part.dataset);
        shown.querySelector("h2").replaceWith(part.querySelector("h2"));
        load(shown);
      } else keepingPlace(shown, () => shown.replaceChildren(...part.childNodes));
    }
    last = shown ?? part;
  }
  document.title = page.title;
}, 150);

// A browser allows a host six connections, so a hidden tab gives its own up.
let changes;
function follow() {
  changes?.close();
  if (!document.hidden) document.querySelectorAll("[data-source]").forEach(load);
  if (document.hidden || !("live" in document.body.dataset)) return;
  changes = new EventSource(root + "changes" + location.search);
  changes.onmessage = () => ((document.getElementById("gone").hidden = true), refresh());
  changes.onerror = ({ target }) => {
    document.getElementById("gone").hidden = false;
    // A browser gives up after an error page, such as an ingress sends while the view restarts.
    if (isShared && target.readyState === EventSource.CLOSED) refresh(), setTimeout(() => changes === target && follow(), 3000);
  };
}

document.addEventListener("visibilitychange", follow);
// Back must not show a page as the browser has kept it.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
document.addEventListener("input", ({ target: { form } }) => {
  if (form?.id !== "filters") return;
  history.replaceState(null, "", root + "?" + new URLSearchParams([...new FormData(form)].filter(([, value]) => value)));
  refresh();
});
follow();
