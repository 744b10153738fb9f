"use strict";
const one = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];

// The overview reads well without this script, so the controls that need it start hidden.
for (const control of all(".scripted")) control.classList.remove("scripted");

one("#theme").addEventListener("click", () => {
  const style = document.documentElement.style;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  style.colorScheme = (style.colorScheme || system) === "dark" ? "light" : "dark";
});

// A part of the page lies in a template, or else in a compressed bundle with others.
const sources = new Map(all("template[data-part]").map((t) => [t.dataset.part, () => t.innerHTML]));
for (const bundle of all("script[data-parts]")) {
  let opened;
  const open = () => {
    const bytes = Uint8Array.from(atob(bundle.textContent), (letter) => letter.charCodeAt(0));
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
    return new Response(stream).json();
  };
  for (const name of JSON.parse(bundle.dataset.parts)) {
    sources.set(name, async () => (await (opened ??= open()))[name]);
  }
}

async function copy(button) {
  const text = button.closest(".script").querySelector(button.dataset.copy);
  const label = (button.dataset.label ??= button.textContent);
  try {
    await navigator.clipboard.writeText(text.textContent);
    button.textContent = "Copied";
  } catch {
    text.hidden = false;
    getSelection().selectAllChildren(text);
    button.textContent = "Selected: press Ctrl+C";
  }
  setTimeout(() => (button.textContent = label), 2500);
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (button?.dataset.copy) copy(button);
  if (button?.dataset.jump) {
    const place = all("#view [data-place]").find((e) => e.dataset.place === button.dataset.jump);
    place.open = true;
    place.scrollIntoView();
  }
});

async function fill(finding) {
  const body = finding.querySelector(".body");
  if (!body.firstChild) body.innerHTML = await sources.get(finding.id)();
}

const form = one("#filters");
const findings = all(".finding").map((element) => {
  element.addEventListener("toggle", () => fill(element));
  const { kinds, targets, text } = element.dataset;
  const words = `${element.id} ${element.firstElementChild.textContent} ${text}`.toLowerCase();
  return { element, kinds: JSON.parse(kinds), targets: JSON.parse(targets), words };
});

function filter(wanted) {
  if (!form) return;
  for (const name of ["text", "op", "target", "kind"]) form.elements[name].value = wanted[name] ?? "";
  const typed = (wanted.text ?? "").toLowerCase().split(/\s+/);
  let shown = 0;
  for (const { element, kinds, targets, words } of findings) {
    element.hidden = !(
      (!wanted.op || element.dataset.op === wanted.op) &&
      (!wanted.target || targets.includes(wanted.target)) &&
      (!wanted.kind || kinds.includes(wanted.kind)) &&
      typed.every((word) => words.includes(word))
    );
    shown += !element.hidden;
  }
  one("#shown").value = `${shown} of ${findings.length}`;
}

function choose(wanted) {
  filter(wanted);
  const query = new URLSearchParams(Object.entries(wanted).filter(([, value]) => value));
  history.replaceState(null, "", `#${query}`);
}

// The address holds a view, a finding's id or the filters, so that each can be linked to.
const address = () => location.hash.slice(1) || document.body.dataset.landing;
const routeOf = (...parts) => parts.map(encodeURIComponent).join("/");
const pickers = { compare: one("#compare"), op: one("#op") };

async function showView(hash, kind, names) {
  for (const [own, picker] of Object.entries(pickers)) picker.hidden = own !== kind;
  pickers[kind].querySelectorAll("select").forEach((select, i) => (select.value = names[i]));
  const source = sources.get(routeOf(kind, ...names));
  const html = source ? await source() : one(`#no-${kind}`).innerHTML;
  if (address() !== hash) return;
  one("#view").innerHTML = html;
  scrollTo(0, 0);
}

function decoded(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

async function follow() {
  const hash = address();
  const [kind, ...names] = hash.split("/").map(decoded);
  const isView = names.length > 0 && Object.hasOwn(pickers, kind);
  one("#overview").hidden = isView;
  one("#views").hidden = !isView;
  if (isView) return showView(hash, kind, names);
  const linked = findings.find(({ element }) => [hash, `${hash}-known`].includes(element.id));
  if (linked) {
    if (linked.element.hidden) filter({});
    await fill(linked.element);
    linked.element.open = true;
    linked.element.scrollIntoView();
  } else if (hash.includes("=")) {
    filter(Object.fromEntries(new URLSearchParams(hash)));
    one("#findings").scrollIntoView();
  } else if (hash === "overview") {
    scrollTo(0, 0);
  } else if (hash) {
    document.getElementById(hash)?.scrollIntoView();
  }
}

for (const [kind, picker] of Object.entries(pickers)) {
  const values = () => [...picker.querySelectorAll("select")].map((select) => select.value);
  picker.addEventListener("change", () => (location.hash = routeOf(kind, ...values())));
  picker.querySelector("button")?.addEventListener("click", () => {
    location.hash = routeOf(kind, ...values().reverse());
  });
}
one("#ask-op")?.addEventListener("change", ({ target }) => {
  location.hash = routeOf("op", target.value);
  target.value = "";
});

if (form) {
  form.addEventListener("input", () => choose(Object.fromEntries(new FormData(form))));
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("reset", (event) => (event.preventDefault(), choose({})));
  for (const link of all(".matrix a[data-op]")) {
    link.href = `#${new URLSearchParams(link.dataset)}`;
    link.addEventListener("click", () => filter(link.dataset));
  }
}
addEventListener("hashchange", follow);
filter({});
follow();
