// Files that are chosen or dropped: a recording, a text to align to it, or both.
import { byId } from "./dom.js";
import { isAligning, requestFields } from "./form.js";
import { state, update } from "./state.js";
import { mayLoseEdits, reset, run } from "./work.js";

const TEXT_FILE = /\.(txt|text|md|markdown|srt|vtt|ass|ssa)$/i;

export const mayLoseRecording = () =>
  (!state.isUnsaved || confirm("Discard the recording, which has not been saved?")) && mayLoseEdits();

export function useRecording(file, isUnsaved = false) {
  reset({ file, isUnsaved });
  byId("result").focus({ preventScroll: true });
  if (!isAligning() || requestFields().text) run();
}

async function useText(file) {
  const decoder = new TextDecoder("utf-8", { fatal: true });
  const text = await file.arrayBuffer().then((data) => decoder.decode(data)).catch(() => null);
  const isReadable = text !== null && !text.includes("\0");
  byId("text").value = isReadable ? text : "";
  byId("aligning").checked = true;
  update({ textFile: isReadable ? null : file });
}

export async function take(files, areTexts = false) {
  if (state.phase === "recording") return update({ notice: "Stop the recording first." });
  const text = files.find(({ name }) => areTexts || TEXT_FILE.test(name));
  const sound = files.find(({ name }) => !areTexts && !TEXT_FILE.test(name));
  if (sound && !mayLoseRecording()) return;
  if (text) await useText(text);
  if (sound) useRecording(sound);
  else if (text && state.file) run();
  const others = files.filter((file) => file !== text && file !== sound).map(({ name }) => name);
  if (others.length) update({ notice: `One recording and one text at a time. Left out: ${others.join(", ")}.` });
}
