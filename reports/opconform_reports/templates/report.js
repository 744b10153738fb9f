"use strict";
// The page reads well without this script, so the controls that need it start hidden.
for (const control of document.querySelectorAll("[hidden]")) control.hidden = false;

document.getElementById("theme").addEventListener("click", () => {
  const style = document.documentElement.style;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  style.colorScheme = (style.colorScheme || system) === "dark" ? "light" : "dark";
});

for (const button of document.querySelectorAll(".copy")) {
  button.addEventListener("click", async () => {
    const script = button.parentElement.querySelector("pre");
    try {
      await navigator.clipboard.writeText(script.textContent);
      button.textContent = "Copied";
    } catch {
      getSelection().selectAllChildren(script);
      button.textContent = "Selected: press Ctrl+C";
    }
    setTimeout(() => (button.textContent = "Copy"), 2500);
  });
}

const form = document.getElementById("filters");
const findings = [...document.querySelectorAll(".finding")].map((element) => ({
  element,
  kinds: JSON.parse(element.dataset.kinds),
  targets: JSON.parse(element.dataset.targets),
  text: [...element.querySelectorAll(":scope > summary, .body > p, .answer.own")]
    .map((part) => part.textContent)
    .join(" ")
    .toLowerCase(),
}));

function filter(wanted) {
  for (const name of ["text", "op", "target", "kind"]) form.elements[name].value = wanted[name] ?? "";
  const words = (wanted.text ?? "").toLowerCase().split(/\s+/);
  let shown = 0;
  for (const { element, kinds, targets, text } of findings) {
    element.hidden = !(
      (!wanted.op || element.dataset.op === wanted.op) &&
      (!wanted.target || targets.includes(wanted.target)) &&
      (!wanted.kind || kinds.includes(wanted.kind)) &&
      words.every((word) => text.includes(word))
    );
    shown += !element.hidden;
  }
  document.getElementById("shown").value = `${shown} of ${findings.length}`;
}

// The address holds either a finding's id or the filters, so that both can be linked to.
function choose(wanted) {
  filter(wanted);
  const query = new URLSearchParams(Object.entries(wanted).filter(([, value]) => value));
  history.replaceState(null, "", `#${query}`);
}

function follow() {
  const hash = location.hash.slice(1);
  const linked = findings.find(({ element }) => [hash, `${hash}-known`].includes(element.id));
  if (linked) {
    if (linked.element.hidden) filter({});
    linked.element.open = true;
    linked.element.scrollIntoView();
  } else if (hash.includes("=")) {
    filter(Object.fromEntries(new URLSearchParams(hash)));
    document.getElementById("findings").scrollIntoView();
  }
}

if (form) {
  form.addEventListener("input", () => choose(Object.fromEntries(new FormData(form))));
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("reset", (event) => (event.preventDefault(), choose({})));
  for (const link of document.querySelectorAll(".matrix a")) {
    link.href = `#${new URLSearchParams(link.dataset)}`;
    link.addEventListener("click", () => filter(link.dataset));
  }
  addEventListener("hashchange", follow);
  filter({});
  follow();
}
