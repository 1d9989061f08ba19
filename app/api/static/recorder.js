import { clock } from "./dom.js";

const SUFFIXES = { "audio/mp4": "m4a", "audio/ogg": "ogg" };

/** Makes `button` start and stop the microphone. */
export function recordWith(button, { onStart, onFile, onError }) {
  const label = button.lastChild;
  let stop = null;

  async function record() {
    if (!navigator.mediaDevices) throw new Error("Browsers record only on HTTPS or localhost.");
    const microphone = await navigator.mediaDevices.getUserMedia({ audio: true }).catch((error) => {
      throw new Error(`The microphone could not be opened: ${error.message}.`);
    });
    const recorder = new MediaRecorder(microphone);
    const [parts, began] = [[], performance.now()];
    const tick = () => (label.textContent = `Stop ${clock((performance.now() - began) / 1000)}`);
    const timer = setInterval(tick, 250);
    recorder.ondataavailable = ({ data }) => parts.push(data);
    stop = () => recorder.stop();
    onStart();
    recorder.start();
    button.classList.add("recording");
    tick();
    await new Promise((resolve) => (recorder.onstop = resolve));
    clearInterval(timer);
    microphone.getTracks().forEach((track) => track.stop());
    button.classList.remove("recording");
    label.textContent = "Record";
    const type = parts[0]?.type.split(";")[0];
    onFile(new File(parts, `recording.${SUFFIXES[type] ?? "webm"}`, { type }));
  }

  button.onclick = () => {
    if (stop) return stop();
    stop = () => {}; // while the browser asks for permission
    record().catch(onError).finally(() => (stop = null));
  };
}
