// From a file to its transcript and downloads.
import { askForKey, fetchFile, listModels, stream } from "./api.js";
import { load, player, redraw, transcript } from "./deck.js";
import { byId, save } from "./dom.js";
import { recordWith } from "./recorder.js";

// Suggestions only: the server takes the code or English name of any language that it knows.
const LANGUAGES = "ar zh nl en fr de hi id it ja ko pl pt ru es sv tr uk vi".split(" ");
const TEXT_FILE = /\.(txt|srt|vtt)$/i;
const languageNames = new Intl.DisplayNames("en", { type: "language" });

let file = null;
let finished = null;
let running = null;

function showError(error) {
  if (error?.name === "AbortError") return;
  byId("error").textContent = error?.message ?? "";
  byId("error").hidden = !error;
}

function showStage(stage, fraction) {
  if (byId("stage").textContent !== stage) byId("stage").textContent = stage;
  if (Number.isFinite(fraction)) byId("progress").value = fraction;
  else byId("progress").removeAttribute("value");
}

/** One piece of work at a time, with its progress, its Cancel button and its error. */
async function attempt(stage, work) {
  running?.abort();
  const mine = (running = new AbortController());
  showError(null);
  showStage(stage);
  byId("work").hidden = false;
  await work(mine.signal).catch(showError);
  if (running === mine) byId("work").hidden = true;
}

function resetResult(note) {
  finished = null;
  transcript.clear(note);
  byId("facts").textContent = "";
  byId("downloads").disabled = byId("doubts").hidden = true;
  redraw();
}

function choose(chosen) {
  running?.abort();
  file = chosen;
  const size = `${Math.max(file.size / 1e6, 0.1).toFixed(1)} MB`;
  document.body.classList.add("has-file");
  byId("file-name").textContent = file.name;
  byId("file-note").textContent = size;
  byId("result").hidden = false;
  Object.assign(byId("play"), { disabled: false }).focus({ preventScroll: true });
  showMode();
  showError(null);
  resetResult("Paste the text above, then press Align.");
  load(file).then((note) => {
    if (note && file === chosen) byId("file-note").textContent = `${size} · ${note}`;
  });
  if (!byId("aligning").checked || byId("text").value.trim()) run();
}

function run() {
  const aligning = byId("aligning").checked;
  const text = aligning ? byId("text").value : "";
  if (!file) return showError(new Error("Choose or record the audio first."));
  if (aligning && !text.trim()) return showError(new Error("Paste the text to align first."));
  const fields = { file, text, language: byId("language").value.trim(), model: byId("model").value };
  const stage = aligning ? "Aligning" : "Transcribing";
  resetResult("The words will appear here.");
  attempt("Uploading", async (signal) => {
    await listModels(); // so that a key is asked for before a long upload, and not after it
    const result = await stream(aligning ? "align" : "transcribe", fields, signal, {
      upload: (fraction) => showStage("Uploading", fraction),
      progress: ({ seconds_done: done, seconds_total: total }) =>
        showStage(stage, done ? done / (total ?? player.duration) : NaN),
      segment(segment) {
        transcript.add(segment);
        redraw();
      },
    });
    finished = { result, fields };
    showResult(result);
  });
}

function showResult({ language, model, duration, damaged }) {
  const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
  const doubts = transcript.words.filter((word) => word.doubtful).length;
  const facts = [language && languageNames.of(language), count(transcript.words.length, "word"), model];
  if (damaged?.length) facts.push(count(damaged.length, "damaged part"));
  byId("facts").textContent = facts.filter(Boolean).join(" · ");
  Object.assign(byId("doubts"), { textContent: `${doubts} doubtful`, hidden: !doubts });
  byId("downloads").disabled = false;
  byId("transcript").dataset.empty = "No speech was found.";
  player.duration = duration;
  redraw();
}

function download(format) {
  const { result, fields } = finished;
  const cues = byId("cues").value;
  const options = { format, karaoke: cues === "karaoke", cue_level: cues === "word" && cues };
  // A saved result does not hold the cues of the user's own subtitles; /align keeps them.
  const ownCues = fields.text.includes("-->") && cues !== "word" && !["json", "txt"].includes(format);
  const name = `${fields.file.name.replace(/\.\w+$/, "")}${fields.text && ".aligned"}.${format}`;
  attempt(ownCues ? "Retiming your cues" : "Converting", async (signal) => {
    const saved = new Blob([JSON.stringify(result)], { type: "application/json" });
    const [path, source] = ownCues ? ["align", fields] : ["convert", { file: saved }];
    save(format === "json" ? saved : await fetchFile(path, { ...source, ...options }, signal), name);
  });
}

function showMode() {
  byId("script").hidden = !byId("aligning").checked;
  byId("again").hidden = byId("aligning").checked || !file;
}

async function take(files) {
  const text = files.find(({ name }) => TEXT_FILE.test(name));
  const sound = files.find(({ name }) => !TEXT_FILE.test(name));
  if (text) {
    const decoder = new TextDecoder("utf-8", { fatal: true });
    byId("text").value = await text.arrayBuffer().then((data) => decoder.decode(data)).catch(() => {
      throw new Error(`${text.name} is not UTF-8 text. Save it as UTF-8.`);
    });
    byId("aligning").checked = true;
    showMode();
  }
  if (sound) choose(sound);
}

function showModels(names) {
  byId("model").replaceChildren(...names.map((name) => new Option(name)));
  byId("model-field").hidden = names.length < 2;
}

byId("choose").onclick = () => byId("file").click();
byId("file").onchange = ({ target }) => {
  take([...target.files]).catch(showError);
  target.value = ""; // so that the same file can be chosen again
};
byId("again").onclick = byId("align").onclick = run;
byId("cancel").onclick = () => running.abort();
byId("change-key").onclick = () => askForKey().then((given) => given && connect());
byId("downloads").onclick = ({ target }) => target.matches("button") && download(target.value);
document.querySelector(".tabs").onchange = showMode;
recordWith(byId("record"), { onStart: () => player.pause(), onFile: choose, onError: showError });

for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    if (type === "drop") take([...event.dataTransfer.files]).catch(showError);
  });
}

function connect() {
  showError(null);
  listModels().then(showModels, showError);
}

byId("languages").append(...LANGUAGES.map((code) => new Option(languageNames.of(code))));
showMode();
connect();
