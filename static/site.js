// What every page shares: notices, and forms that say when they fail.

export const notice = document.querySelector("#notice");

export function say(text) {
  notice.replaceChildren(Object.assign(document.createElement("p"), { textContent: text }));
}

// The server marks the refusals that it has written for the page. Any other error page is a proxy's.
document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (detail.isError && detail.xhr.getResponseHeader("HX-Retarget")) detail.shouldSwap = true;
});

document.addEventListener("htmx:afterRequest", ({ detail, target }) => {
  if (!target.matches("form") || detail.successful || detail.xhr.getResponseHeader("HX-Retarget")) return;
  say("Not saved: the server cannot be reached.");
  notice.firstChild.className = "problem";
});

document.addEventListener("htmx:beforeRequest", ({ target }) => target.matches("form") && notice.replaceChildren());

document.addEventListener("htmx:xhr:progress", ({ detail, target }) => {
  const bar = target.querySelector("progress.sending");
  if (bar && detail.total) bar.value = detail.loaded / detail.total;
});

notice.addEventListener("click", () => notice.replaceChildren());
notice.addEventListener("animationend", () => notice.replaceChildren());

document.addEventListener("click", async ({ target }) => {
  if (!target.dataset.copies) return;
  const field = document.getElementById(target.dataset.copies);
  field.select();
  await navigator.clipboard?.writeText(field.value).then(() => say("Copied."));
});

// A picture of a few pixels is easier to read if it stays small.
const markTiny = (image) => image.classList?.toggle("tiny", image.naturalWidth > 0 && image.naturalWidth < 65);
document.addEventListener("load", ({ target }) => target.matches?.("main img") && markTiny(target), true);
document.querySelectorAll("main img").forEach(markTiny);

document.querySelector("nav [aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" });

if (document.querySelector("[data-poll]")) setTimeout(() => window.htmx || location.reload(), 2000);
