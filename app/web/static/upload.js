// Sends the zip as the request's body, with the options in the URL, as the API takes them.

const [form, file, chosen, refusal, sending] = ["upload", "file", "chosen", "refusal", "sending"].map((id) =>
  document.getElementById(id),
);
const [bar, status] = sending.children;
const button = form.querySelector("button");
const LOST = "The connection was lost. Look at the list of jobs before you try again.";

function post(path, body) {
  const options = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest(); // fetch reports no progress.
    request.open("POST", `${path}?${options}`);
    request.setRequestHeader("Accept", "application/json");
    request.responseType = "json";
    request.upload.onprogress = ({ loaded, total }) => {
      bar.value = loaded / total;
      status.textContent = loaded < total ? `Uploading, ${Math.floor(100 * bar.value)}%` : "Checking the batch…";
    };
    request.onerror = () => reject({ detail: LOST });
    request.onload = () => {
      if (request.status < 300) resolve(request.response);
      else reject(request.response ?? { detail: `The server answered ${request.status} ${request.statusText}.` });
    };
    request.send(body);
  });
}

file.onchange = () => (chosen.textContent = file.files[0]?.name ?? "Choose a zip, or drop it here");

form.onsubmit = async (event) => {
  event.preventDefault();
  [refusal.hidden, sending.hidden, button.disabled, bar.value, status.textContent] = [true, false, true, 0, ""];
  try {
    const [zip, limit] = [file.files[0], Number(form.dataset.limit)];
    if (zip.size > limit) throw { detail: `The zip is over the limit of ${limit.toLocaleString("en")} bytes.` };
    await post("/upload/check");
    location.assign(`/jobs/${(await post("/upload", zip)).id}`);
  } catch ({ detail, problems = [] }) {
    const [summary, list] = refusal.children;
    summary.textContent = detail;
    list.replaceChildren(...problems.map((textContent) => Object.assign(document.createElement("li"), { textContent })));
    refusal.hidden = false;
  }
  [sending.hidden, button.disabled] = [true, false];
};
