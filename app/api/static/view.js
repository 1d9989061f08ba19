// Draws the state. The words and the sound have views of their own, in deck.js.
import { transcript, waveform } from "./deck.js";
import { byId, clock } from "./dom.js";
import { differsFrom, isAligning } from "./form.js";

export const languageNames = new Intl.DisplayNames("en", { type: "language" });

const EMPTY = {
  idle: "Paste the text above, then press Align.",
  recording: "Listening…",
  working: "The words will appear here.",
  done: "No speech was found.",
  stopped: "There is no transcript.",
};
const PASTE = byId("text").placeholder;
const [PROMPT, PROMISE] = ["file-name", "file-note"].map((id) => byId(id).textContent);

const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const percent = (share) => `${Math.round(100 * share)}%`;

/** With no text, it is hidden. Screen readers announce a change, so the same is not set again. */
function say(id, text) {
  byId(id).hidden = !text;
  if (byId(id).textContent !== (text || "")) byId(id).textContent = text || "";
}

function spans(title, list) {
  const shown = list.slice(0, 5).map(({ start, end }) => `${clock(start)}–${clock(Math.ceil(end))}`);
  return list.length > 0 && `${title} at ${shown.join(", ")}${list.length > 5 ? ", …" : ""}`;
}

function facts({ language, model, match, damaged, missed }) {
  return [
    language && languageNames.of(language),
    count(transcript.words.length, "word"),
    model,
    match && `${percent(match.text)} of the text found, on ${percent(match.speech)} of the speech`,
    spans("damaged", damaged),
    spans("no words", missed),
  ].filter(Boolean).join(" · ");
}

function drawSource({ phase, file, isUnsaved, textFile }) {
  const isRecording = phase === "recording";
  document.body.classList.toggle("has-file", Boolean(file) || isRecording);
  say("file-name", isRecording ? "Recording" : (file?.name ?? PROMPT));
  say("file-note", !isRecording && (file ? `${Math.max(file.size / 1e6, 0.1).toFixed(1)} MB` : PROMISE));
  byId("script").hidden = !isAligning();
  byId("text").placeholder = textFile ? `${textFile.name} will be sent as it is.` : PASTE;
  byId("choose").hidden = isRecording;
  byId("again").hidden = isAligning() || !file || isRecording;
  byId("save").hidden = !isUnsaved;
  byId("discard").hidden = !(isUnsaved || isRecording);
  byId("record").classList.toggle("recording", isRecording);
  for (const id of ["verbatim", "translate", "channels"]) byId(id).disabled = isAligning();
}

function drawStatus({ phase, stage, fraction, error, notice, request }) {
  const isStale = request && differsFrom(request);
  say("error", error);
  say("notice", isStale ? `This result is stale: it is from before your change. ${notice}` : notice);
  say("stage", stage);
  byId("work").hidden = phase !== "working";
  if (Number.isFinite(fraction)) byId("progress").value = fraction;
  else byId("progress").removeAttribute("value");
}

function drawResult({ phase, file, result, names, undos }) {
  byId("result").hidden = !file && phase !== "recording";
  byId("deck").hidden = phase === "recording";
  byId("transcript").dataset.empty = EMPTY[phase];
  byId("downloads").disabled = byId("correct").disabled = !result;
  byId("rttm").hidden = !result?.turns;
  byId("undo").hidden = !undos.length;
  const doubts = result ? transcript.words.filter((word) => word.doubtful).length : 0;
  const unspoken = result ? transcript.unspoken.length : 0;
  say("facts", result ? facts(result) : phase === "stopped" && transcript.words.length > 0 && "Partial");
  say("doubts", doubts > 0 && `${doubts} doubtful`);
  say("unspoken", unspoken > 0 && `${unspoken.toLocaleString("en")} not spoken`);
  transcript.name(names);
  waveform.damaged = result?.damaged ?? [];
}

export function draw(state) {
  drawSource(state);
  drawStatus(state);
  drawResult(state);
}
