// Every page works without this file. It adds copy buttons, "/" for the search, live updates, and a notice once Atoll does not answer.
"use strict";

const pingSeconds = 5;
const staleSeconds = 6;
const giveUpSeconds = 60;

// A parsed page has what is in a noscript as elements, which would then reload this one.
function prepare(page) {
  for (const button of page.querySelectorAll("button.copy")) button.hidden = false;
  for (const noscript of page.querySelectorAll("noscript")) noscript.remove();
  return page;
}

document.addEventListener("click", async (event) => {
  const button = event.target.closest("button.copy");
  if (!button) return;
  const code = button.closest("figure").querySelector("pre");
  getSelection().selectAllChildren(code);
  // Browsers give no clipboard to a page that came over plain HTTP from another machine.
  const written = await navigator.clipboard?.writeText(code.textContent).then(() => true, () => false);
  const copied = written || document.execCommand("copy");
  button.textContent = copied ? "Copied" : "Selected";
  setTimeout(() => { button.textContent = "Copy"; }, 2000);
});

document.addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.ctrlKey && !event.metaKey && !event.target.closest("input")) {
    event.preventDefault();
    document.getElementById("search")?.focus();
  }
});

// patch makes a node like a fresh one. It leaves alone what is the same, and with that the selection and the focus.
function patch(node, fresh) {
  if (node.isEqualNode(fresh) || node.matches?.(".copy") && fresh.matches?.(".copy")) return;
  if (node.nodeName !== fresh.nodeName || node.nodeType !== Node.ELEMENT_NODE) {
    node.replaceWith(fresh);
    return;
  }
  for (const name of new Set([...node.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (name === "open") continue; // the reader's choice
    if (fresh.hasAttribute(name)) node.setAttribute(name, fresh.getAttribute(name));
    else node.removeAttribute(name);
  }
  const children = [...node.childNodes];
  const freshChildren = [...fresh.childNodes];
  if (children.length === freshChildren.length) children.forEach((child, i) => patch(child, freshChildren[i]));
  else node.replaceChildren(...freshChildren);
}

function meta(page, name) {
  return page.querySelector(`meta[name="atoll-${name}"]`)?.content;
}

let answeredAt = new Date();

function showStale(stale) {
  document.getElementById("answered").textContent = answeredAt.toLocaleTimeString();
  document.getElementById("stale").hidden = !stale;
  document.body.classList.toggle("stale", stale);
}

// ask returns the text of Atoll's answer, or null. A daemon that hangs refuses no connection, so only time tells.
async function ask(url) {
  const late = setTimeout(showStale, 1000 * staleSeconds, true);
  const text = await fetch(url, { cache: "no-store", signal: AbortSignal.timeout(1000 * giveUpSeconds) })
    .then((response) => (response.ok ? response.text() : null))
    .catch(() => null);
  clearTimeout(late);
  if (text !== null) answeredAt = new Date();
  showStale(text === null);
  return text;
}

// pause ends early when the reader comes back to the tab.
function pause(seconds) {
  return new Promise((resolve) => {
    setTimeout(resolve, 1000 * seconds);
    document.onvisibilitychange = resolve;
  });
}

// A page with an atoll-refresh is fetched again after that many seconds. Any other only sees that Atoll still answers.
async function keepFresh() {
  // The origin leaves out any password in the page's URL, which fetch would refuse.
  const url = new URL(location.pathname + location.search, location.origin);
  const since = meta(document, "since");
  if (since) url.searchParams.set("since", since);
  let seconds = meta(document, "refresh");
  for (;;) {
    await pause(seconds ?? pingSeconds);
    if (document.hidden) continue;
    const text = await ask(seconds ? url : new URL("/healthz", location.origin));
    if (!seconds || text === null) continue;
    const fresh = prepare(new DOMParser().parseFromString(text, "text/html"));
    const main = fresh.getElementById("main");
    if (!main) {
      showStale(true); // a proxy's page
      continue;
    }
    seconds = meta(fresh, "refresh");
    patch(document.getElementById("main"), main);
  }
}

prepare(document);
// The first refresh after "Sync now" comes soon, and the rest as the sync's state has it.
if (location.search === "?asked") history.replaceState(null, "", location.pathname);
keepFresh();
