// The microphone. Its words are shown as they are said, and the whole is transcribed at the end.
import { openSocket } from "./api.js";
import { transcript } from "./deck.js";
import { byId, clock } from "./dom.js";
import { mayLoseRecording, useRecording } from "./files.js";
import { listeningFields } from "./form.js";
import { fail, update } from "./state.js";
import { reset } from "./work.js";

const SUFFIXES = { "audio/mp4": "m4a", "audio/ogg": "ogg" };
const SLICE_MS = 100;

let recorder = null;
let isOpening = false;

/** Returns how to send it more of `parts`, and how to end it. */
function showLiveWords(parts) {
  const socket = openSocket("live", listeningFields());
  let sent = 0;
  const send = () => {
    while (socket.readyState === WebSocket.OPEN && sent < parts.length) socket.send(parts[sent++]);
  };
  socket.onmessage = ({ data }) => {
    const event = JSON.parse(data);
    if (event.type === "partial" || event.type === "final") transcript.showLive(event);
  };
  socket.onclose = () => update({ notice: "Live words have stopped, but the recording goes on." });
  const end = () => {
    socket.onclose = socket.onmessage = null;
    socket.close();
  };
  return { send, end };
}

async function record() {
  if (!navigator.mediaDevices) throw new Error("Browsers record only on HTTPS or localhost.");
  const microphone = await navigator.mediaDevices.getUserMedia({ audio: true }).catch((error) => {
    throw new Error(`The microphone could not be opened: ${error.message}.`);
  });
  const [parts, began, label] = [[], performance.now(), byId("record").lastChild];
  const own = (recorder = new MediaRecorder(microphone));
  const live = showLiveWords(parts);
  own.ondataavailable = ({ data }) => {
    parts.push(data);
    live.send();
    label.textContent = `Stop ${clock((performance.now() - began) / 1000)}`;
  };
  own.onstop = () => {
    live.end();
    microphone.getTracks().forEach((track) => track.stop());
    label.textContent = "Record";
    if (recorder !== own) return; // it was discarded
    const type = parts[0]?.type.split(";")[0];
    recorder = null;
    useRecording(new File(parts, `recording.${SUFFIXES[type] ?? "webm"}`, { type }), true);
  };
  reset({ phase: "recording", file: null, isUnsaved: false });
  label.textContent = "Stop";
  own.start(SLICE_MS);
}

export function toggleRecording() {
  if (recorder) return recorder.stop();
  if (isOpening || !mayLoseRecording()) return;
  isOpening = true;
  record().catch(fail).finally(() => (isOpening = false));
}

export function discard() {
  if (!confirm("Discard the recording?")) return;
  const own = recorder;
  recorder = null;
  own?.stop();
  reset({ file: null, isUnsaved: false });
  byId("record").focus();
}
