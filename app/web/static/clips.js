// The list of clips, in a live report and a saved one alike. Only one page of it is ever in the document.
// Users' text goes in as text nodes, never as markup.

const PAGE = 20;
const PLAYERS = { clip: "Clip", baseline: "Baseline", prompt: "Prompt", human: "Human" };

const parts = (name) => [...document.querySelectorAll(`[data-part=${name}]`)].map((part) => JSON.parse(part.text));
const [list] = parts("list");
const clips = parts("clips").flat();
const files = new Map(parts("audio").map((file) => [file.key, file]));
const saved = list.saved && new Map(list.saved);
const [search, filter, order, rows, count, previous, next] = "search filter order rows count previous next"
  .split(" ")
  .map((id) => document.getElementById(id));
const player = el("audio", { controls: true });
let found = [];
let start = 0;
let playing = null;

function el(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat().filter(Boolean));
  return node;
}

const folded = (text) => text.normalize("NFC").toLowerCase();
const fileOf = (clip, slot) => files.get(saved.get(clip.utt)?.[slot]);

function slots(clip) {
  const has = (slot) => (slot === "baseline" ? list.baseline && clip.before?.status === "scored" : clip.slots?.includes(slot));
  return Object.keys(PLAYERS).filter((slot) => has(slot) && (!saved || fileOf(clip, slot)));
}

function source(clip, slot) {
  if (!saved) {
    const [job, kind] = slot === "baseline" ? [list.baseline, "clip"] : [list.job, slot];
    return `/jobs/${job}/audio?${new URLSearchParams({ utt: clip.utt, slot: kind })}`;
  }
  const file = fileOf(clip, slot);
  file.url ??= URL.createObjectURL(new Blob([Uint8Array.from(atob(file.data), (c) => c.charCodeAt(0))], file));
  return file.url;
}

function play(button, clip, slot) {
  if (button === playing && !player.paused) return player.pause();
  if (button !== playing) {
    playing?.setAttribute("aria-pressed", false);
    playing = button;
    player.src = source(clip, slot);
    button.parentNode.append(player);
  }
  player.play().catch(() => {}); // The error event reports it.
}

for (const event of ["play", "pause", "ended"]) {
  player.addEventListener(event, () => playing?.setAttribute("aria-pressed", !player.paused));
}
player.addEventListener("error", () => {
  player.replaceWith(el("span", { className: "error small" }, `${playing.textContent}: this file cannot be played.`));
  playing.setAttribute("aria-pressed", false);
  playing = null;
});

function playButton(clip, slot) {
  const cut = saved && fileOf(clip, slot).cut;
  const button = el("button", { className: "play", ariaPressed: "false" }, PLAYERS[slot], cut && `, first ${cut} s`);
  button.onclick = () => play(button, clip, slot);
  return button;
}

// A run is [text] where the two agree, and otherwise [text, transcript].
function diff(runs) {
  const words = runs.flatMap(([text, heard]) =>
    heard === undefined ? [text] : [text && el("del", {}, text), heard && el("ins", {}, heard)].filter(Boolean),
  );
  return words.flatMap((word) => [word, list.separator]);
}

function line(name, content, title = "") {
  return [el("dt", { title: name }, name), el("dd", { dir: "auto", lang: list.lang, title }, content)];
}

function opinion([judge, transcript, values]) {
  const scores = Object.entries(values).map(([key, value]) => `${list.labels[key]} ${value}`);
  return line(judge, [transcript && el("bdi", {}, transcript), " ", el("small", { dir: "ltr" }, scores.join(" · "))]);
}

function value([key, shown], before) {
  const was = before?.values?.[key];
  return el("tr", {}, el("th", {}, list.labels[key]), el("td", {}, shown), before && el("td", {}, was && `was ${was}`));
}

function row(clip) {
  const about = [clip.speaker, clip.seconds && `${clip.seconds} s`].filter(Boolean);
  const head = el(
    "div",
    { className: "about" },
    el("bdi", { className: "utt" }, clip.utt),
    about.map((text) => el("bdi", { className: "muted small" }, text)),
    clip.status !== "scored" && el("span", { className: "pill bad" }, clip.status),
    (clip.flags ?? []).map((flag) => el("span", { className: "pill warn", title: list.flags[flag] ?? "" }, flag)),
  );
  const texts = el(
    "dl",
    { className: "texts" },
    line("Text", clip.text),
    clip.diff && line("Heard", diff(clip.diff), clip.transcript),
    clip.before?.diff && line("Baseline", diff(clip.before.diff)),
    ...(clip.opinions ?? []).map(opinion),
  );
  const error = clip.error && el("p", { className: "error small" }, clip.error);
  const players = el("div", { className: "players" }, slots(clip).map((slot) => playButton(clip, slot)));
  const values = el("table", { className: "values" }, Object.entries(clip.values ?? {}).map((v) => value(v, clip.before)));
  return el("li", { className: "clip" }, el("div", {}, head, texts, error, players), values);
}

function matches(clip, mark, words) {
  const special = {
    errors: () => clip.diff?.some((run) => run.length > 1),
    flagged: () => clip.flags,
    audible: () => slots(clip).includes("clip"),
  }[mark];
  if (mark && !(special ? special() : clip.status === mark || clip.flags?.includes(mark))) return false;
  return !words || (clip.search ??= folded([clip.utt, clip.text, clip.transcript, clip.speaker].join("\n"))).includes(words);
}

function show(from) {
  start = from;
  const stop = Math.min(start + PAGE, found.length);
  const [first, last, all] = [start + 1, stop, found.length].map((n) => n.toLocaleString("en"));
  player.pause();
  rows.replaceChildren(...found.slice(start, stop).map(row));
  count.textContent = found.length ? `${first}–${last} of ${all}` : "No clip matches.";
  previous.disabled = start === 0;
  next.disabled = stop === found.length;
}

function select() {
  const [mark, words] = [filter.value, folded(search.value.trim())];
  found = list.orders[order.selectedIndex].map((i) => clips[i]).filter((clip) => clip && matches(clip, mark, words));
  show(0);
}

function turn(pages) {
  show(start + pages * PAGE);
  rows.parentNode.scrollIntoView();
}

for (const control of [search, filter, order]) control.addEventListener("input", select);
for (const button of document.querySelectorAll("[data-flag]")) {
  button.onclick = () => {
    filter.value = filter.value === button.dataset.flag ? "" : button.dataset.flag;
    select();
  };
}
previous.onclick = () => turn(-1);
next.onclick = () => turn(1);
select();
