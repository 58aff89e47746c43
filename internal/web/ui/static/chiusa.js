// Every page works without this script. It adds the keyboard, small comforts
// and the browser key.
"use strict";

const all = (selector, root = document) => [...root.querySelectorAll(selector)];

// A cookie goes to every port of a host, but storage belongs to one origin. Once
// a session is bound to a key kept there, its cookie alone can change nothing.
const unbound = document.querySelector('meta[name="unbound"]');
if (unbound) {
  localStorage.browserKey ??= crypto.getRandomValues(new Uint32Array(8)).join("-");
  const body = new URLSearchParams({ _token: unbound.content, _browser: localStorage.browserKey });
  fetch("/bind", { method: "POST", body, keepalive: true });
}
document.addEventListener("formdata", ({ formData }) => {
  if (formData.has("_token")) formData.set("_browser", localStorage.browserKey ?? "");
});

// A double click must not post twice.
document.addEventListener("submit", (event) => {
  const { target: form, submitter } = event;
  const question = submitter?.dataset.confirm;
  if (form.ariaBusy || (question && !confirm(question))) event.preventDefault();
  else if (form.method === "post") form.ariaBusy = "true";
});
addEventListener("pageshow", () => all("form").forEach((form) => (form.ariaBusy = null)));

// An element with data-key is pressed by that key; "g q" is g, then q. A text
// field, or a button marked data-deliberate, only takes the focus.
let prefix = "";
document.addEventListener("keydown", (event) => {
  const { target, key } = event;
  if (target.matches("textarea, select, input:not([type=checkbox], [type=radio])")) {
    if (key === "Escape") target.blur();
    if (key === "Enter" && (event.ctrlKey || event.metaKey)) target.form?.requestSubmit();
    return;
  }
  // A key held down must not go on to approve the next item unseen.
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat || key === "Shift") return;
  const keys = prefix + key;
  prefix = keys === "g" ? "g " : "";
  const element = all("[data-key]").find((e) => e.dataset.key === keys);
  if (!element) return;
  if (key !== "Escape") event.preventDefault();
  if (element.matches("input[type=search], [data-deliberate]")) element.focus();
  else element.click();
});

document.addEventListener("click", async (event) => {
  const { target } = event;
  // The second half of a double click can land on the next item's button.
  if (event.detail > 1 && target.closest(".decide button")) event.preventDefault();
  target.closest("[data-dismiss]")?.parentElement.remove();
  const copy = target.closest("[data-copy]");
  if (copy) {
    await navigator.clipboard.writeText(copy.dataset.copy);
    copy.textContent = "Copied";
  }
});

for (const choice of all("[data-submit]")) choice.addEventListener("change", () => choice.form.requestSubmit());

// Ticks in the queue outlast a move to the next item.
for (const box of all("[data-remember]")) {
  box.checked = box.value in sessionStorage;
  box.addEventListener("change", () => (box.checked ? sessionStorage.setItem(box.value, "") : sessionStorage.removeItem(box.value)));
}

document.querySelector(".queue-list [aria-current=true]")?.scrollIntoView({ block: "center" });

// An element with data-live and an id is fetched anew for as long as it keeps that mark.
async function refresh() {
  const live = all("[data-live]");
  if (live.length === 0) return;
  try {
    if (document.hidden) return;
    const response = await fetch(location.href);
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    for (const element of live) {
      if (!element.contains(document.activeElement)) element.replaceWith(page.getElementById(element.id) ?? element);
    }
  } finally {
    setTimeout(refresh, 2000);
  }
}
setTimeout(refresh, 1000);
