// What every page does: local times, copy buttons, confirmations and live progress.

function localTimes(root) {
  const format = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
  for (const time of root.querySelectorAll("time")) time.textContent = format.format(new Date(time.dateTime));
}

async function copy(button) {
  const source = document.getElementById(button.dataset.copy);
  getSelection().selectAllChildren(source);
  // Plain http has no clipboard API.
  const copied = await navigator.clipboard?.writeText(source.textContent).then(() => true, () => false);
  button.textContent = copied || document.execCommand("copy") ? "Copied" : "Selected";
  setTimeout(() => (button.textContent = "Copy"), 2000);
}

// A page with an element `data-live="MILLISECONDS"` asks for itself again, and swaps the children that changed.
async function follow(region) {
  while (true) {
    await new Promise((resolve) => setTimeout(resolve, region.dataset.live));
    if (document.hidden) continue;
    const response = await fetch(region.dataset.source ?? location.href).catch(() => null);
    const text = response?.status < 500 && (await response.text().catch(() => null));
    if (!text) continue; // The server may be restarting.
    const fresh = new DOMParser().parseFromString(text, "text/html").querySelector("[data-live]");
    if (!fresh) return location.reload();
    localTimes(fresh);
    region.dataset.live = fresh.dataset.live;
    patch(region, fresh);
  }
}

// Untouched nodes keep their focus, their selection and a click in progress.
function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  const [ours, theirs] = [[...old.childNodes], [...fresh.childNodes]];
  if (!old.cloneNode().isEqualNode(fresh.cloneNode())) old.replaceWith(fresh);
  else if (ours.length !== theirs.length) old.replaceChildren(...theirs);
  else ours.forEach((child, i) => patch(child, theirs[i]));
}

document.addEventListener("click", ({ target }) => {
  if (target.dataset.copy) copy(target);
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(target);
});
document.addEventListener("submit", (event) => {
  const question = event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});
localTimes(document);
document.querySelectorAll("[data-live]").forEach(follow);
