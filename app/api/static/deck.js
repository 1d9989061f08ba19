// Keeps the sound, the waveform, the clock and the lit word together.
import { byId, clock } from "./dom.js";
import { Player } from "./player.js";
import { TranscriptView, describe } from "./transcript.js";
import { Waveform, peaksOf } from "./waveform.js";

const SEEK_SECONDS = { ArrowLeft: -5, ArrowDown: -5, ArrowRight: 5, ArrowUp: 5 };

export const player = new Player(redraw);
export const transcript = new TranscriptView(byId("transcript"), player);
export const waveform = new Waveform(byId("detail"), byId("overview"));
let frame = 0;
let scrubbed = false;

export function redraw() {
  frame ||= requestAnimationFrame(draw);
}

function draw() {
  frame = 0;
  const { time, duration, playing } = player;
  transcript.light(time);
  waveform.draw(time, duration, transcript, player.playingOn || scrubbed);
  scrubbed = false;
  byId("now").textContent = clock(time, 2);
  byId("length").textContent = `/ ${clock(duration)}`;
  Object.assign(byId("seek"), { max: duration, value: time, ariaValueText: clock(time) });
  byId("play").classList.toggle("playing", playing);
  byId("play").ariaLabel = playing ? "Pause" : "Play";
  byId("play").disabled = !player.canPlay;
  if (transcript.lit) {
    byId("current").firstChild.textContent = transcript.lit.word;
    byId("current").lastChild.textContent = describe(transcript.lit);
  }
  if (transcript.lit || !playing) byId("current").hidden = byId("correct").hidden = !transcript.lit;
  if (playing) redraw();
}

/** What the server heard. A browser may read the user's own file otherwise, or not at all. */
export async function loadSound(sound) {
  waveform.peaks = [];
  const buffer = await player.load(sound);
  const peaks = buffer && (await peaksOf(buffer));
  if (buffer && buffer === player.buffer) waveform.peaks = peaks;
  redraw();
}

function scrub(time) {
  scrubbed = true;
  player.seek(time);
}

byId("play").onclick = () => player.toggle();
byId("doubts").onclick = () => transcript.hearNextDoubt();
byId("unspoken").onclick = () => transcript.showNextUnspoken();
byId("correct").onclick = () => transcript.correct(transcript.lit);
byId("seek").oninput = ({ target }) => scrub(target.valueAsNumber);
byId("seek").onkeydown = (event) => {
  if (!(event.key in SEEK_SECONDS)) return;
  event.preventDefault();
  scrub(player.time + SEEK_SECONDS[event.key]);
};
byId("detail").onclick = ({ offsetX }) => {
  const time = waveform.timeAt(offsetX);
  const word = transcript.at(time);
  if (word) transcript.hear(word);
  else player.seek(time);
};
addEventListener("keydown", (event) => {
  const { target, key } = event;
  const isTyping = target.isContentEditable || target.matches("select, textarea, input:not(#seek), dialog *");
  const isPressing = target.matches("button, a, summary") && (key === " " || (key === "Enter" && target.id !== "play"));
  if (isTyping || isPressing || event.defaultPrevented || byId("result").hidden) return;
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  if (key !== " ") return transcript.key(event);
  event.preventDefault();
  player.toggle();
});
new ResizeObserver(redraw).observe(byId("detail"));
matchMedia("(prefers-color-scheme: dark)").onchange = redraw;
