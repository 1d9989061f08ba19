// From a file to its result, and from a result to its downloads.
import { fetchFile, listModels, stream } from "./api.js";
import { loadSound, player, redraw, transcript } from "./deck.js";
import { byId, save } from "./dom.js";
import { voicesOf } from "./edits.js";
import { isAligning, requestFields } from "./form.js";
import { fail, state, update } from "./state.js";

const NO_RESULT = { request: null, result: null, names: {}, undos: [], hasUnsavedEdits: false };

let running = null;

export const cancel = () => running?.abort();

export function reset(changes) {
  const old = running;
  running = null;
  old?.abort();
  transcript.clear();
  loadSound(null);
  update({ ...NO_RESULT, error: "", notice: "", phase: "idle", ...changes });
}

export const mayLoseEdits = () => !state.hasUnsavedEdits || confirm("Discard your corrections?");

export async function run() {
  const request = requestFields();
  if (!request.file) return update({ error: "Choose or record the audio first." });
  if (isAligning() && !request.text) return update({ error: "Paste the text to align first." });
  if (!mayLoseEdits()) return;
  reset({ phase: "working", stage: "Waiting for the model", fraction: NaN });
  const { signal } = (running = new AbortController());
  try {
    const result = await hear(request, signal);
    player.duration = result.duration;
    transcript.show(result);
    update({ phase: "done", request, result });
  } catch (error) {
    if (running?.signal !== signal) return; // newer work has taken its place
    const isPartial = transcript.words.length > 0;
    const notice = `${signal.aborted ? "Cancelled. " : ""}${isPartial ? "The transcript is only partial." : ""}`;
    update({ phase: "stopped", notice, error: signal.aborted ? "" : error.message });
    byId(isAligning() ? "align" : "again").focus();
  }
  redraw();
}

async function hear(request, signal) {
  const stage = request.text ? "Aligning" : "Transcribing";
  await listModels(signal); // so that a key is asked for before a long upload, and not after it
  update({ stage: "Uploading" });
  return stream(request.text ? "align" : "transcribe", { ...request, sound: true }, signal, {
    upload: (fraction) => update(fraction < 1 ? { fraction } : { stage: "Waiting for the model", fraction: NaN }),
    progress: ({ seconds_done: done, seconds_total: total }) =>
      update({ stage, fraction: done ? done / (total ?? player.duration) : NaN }),
    sound: ({ opus }) => loadSound(new Blob([Uint8Array.fromBase64(opus)], { type: "audio/ogg" })),
    segment(segment) {
      transcript.add(segment);
      redraw();
    },
  });
}

/** Downloads run side by side, and need no model. */
export async function download(format) {
  const { request, result, names } = state;
  const cues = byId("cues").value;
  const fields = {
    file: new Blob([JSON.stringify(result)], { type: "application/json" }),
    text: request.text, // a result does not hold the cues of the user's own subtitles
    speaker_names: voicesOf(result).map(({ key, label }) => names[key] ?? (result.turns ? "" : label)),
    format,
    karaoke: cues === "karaoke",
    cue_level: cues === "word" && cues,
  };
  if (!Object.keys(names).length) delete fields.speaker_names;
  const name = `${request.file.name.replace(/\.\w+$/, "")}${request.text && ".aligned"}.${format}`;
  await fetchFile("convert", fields).then((file) => {
    save(file, name);
    update({ hasUnsavedEdits: false, error: "" });
  }, fail);
}
