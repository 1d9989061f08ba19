// Two views of the sound: a few seconds with their words, and the whole file.
// A frame's work depends on the canvas's width, and never on the recording's length.
import { clock } from "./dom.js";

const PEAKS_PER_SECOND = 100;
const PIXELS_PER_SECOND = 200;
const BAR_PIXELS = 4;
const PEAKS_PER_TURN = 3000;
const RULER = 24;
const LABELS = 34;

/** The loudest sample of each moment, from 0 to 1. It takes turns with the rest of the page. */
export async function peaksOf(buffer) {
  const peaks = new Float32Array(Math.floor(buffer.duration * PEAKS_PER_SECOND));
  const step = buffer.sampleRate / PEAKS_PER_SECOND;
  let top = 1e-3;
  for (let channel = 0; channel < buffer.numberOfChannels; channel++) {
    const samples = buffer.getChannelData(channel);
    for (let peak = 0; peak < peaks.length; peak++) {
      peaks[peak] = Math.max(peaks[peak], loudest(samples, peak * step, (peak + 1) * step));
      top = Math.max(top, peaks[peak]);
      if (peak % PEAKS_PER_TURN === PEAKS_PER_TURN - 1) await new Promise((go) => setTimeout(go));
    }
  }
  return peaks.map((peak) => (peak / top) ** 0.75); // so that quiet consonants show
}

function loudest(values, from, to) {
  const stop = Math.min(Math.ceil(to), values.length);
  let top = 0;
  for (let index = Math.max(Math.floor(from), 0); index < stop; index++) {
    const size = Math.abs(values[index]);
    if (size > top) top = size;
  }
  return top;
}

function surface(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const [across, down] = [width, height].map((size) => Math.round(size * devicePixelRatio));
  if (canvas.width !== across || canvas.height !== down) [canvas.width, canvas.height] = [across, down];
  const pen = canvas.getContext("2d");
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, width, height);
  const style = getComputedStyle(canvas);
  const use = (colour) => (pen.fillStyle = style.getPropertyValue(`--${colour}`));
  const box = (colour, x, y, wide, high, radius = 0) => {
    use(colour);
    pen.beginPath();
    pen.roundRect(x, y, wide, high, radius);
    pen.fill();
  };
  return { pen, width, height, use, box, font: style.fontFamily };
}

export class Waveform {
  damaged = [];
  #peaks = [];
  #summary = { key: "", levels: [] };
  #left = 0;

  constructor(detail, overview) {
    Object.assign(this, { detail, overview });
  }

  set peaks(peaks) {
    this.#peaks = peaks;
    this.#summary.key = "";
  }

  timeAt(x) {
    return this.#left + x / PIXELS_PER_SECOND;
  }

  /** With `centred`, the view follows `time`; otherwise it stays until the word is out of it. */
  draw(time, duration, transcript, centred) {
    const shown = this.detail.clientWidth / PIXELS_PER_SECOND;
    const hidden = time < this.#left || (transcript.lit?.end ?? time) > this.#left + shown;
    if (centred || hidden) this.#left = Math.max(Math.min(time - shown / 2, duration - shown), 0);
    this.#drawDetail(time, transcript.between(this.#left, this.#left + shown), transcript.lit);
    this.#drawOverview(time, duration, shown);
  }

  #drawDetail(time, words, lit) {
    const { pen, width, height, use, box, font } = surface(this.detail);
    const x = (seconds) => (seconds - this.#left) * PIXELS_PER_SECOND;
    const [room, labelTop] = [height - RULER - LABELS - 6, height - LABELS];

    pen.font = `11px ${font}`;
    pen.textBaseline = "middle";
    pen.textAlign = "left";
    for (let second = Math.floor(this.#left); x(second) < width; second++) {
      if (!second) continue;
      box("wave", x(second), 8, 1, 10);
      use("muted");
      pen.fillText(clock(second), x(second) + 5, 13.5);
    }

    pen.textAlign = "center";
    for (const word of words) {
      const [from, wide] = [x(word.start) + 1, Math.max(x(word.end) - x(word.start) - 2, 1)];
      box(word.doubtful ? "doubt-tint" : "tint", from, RULER, wide, height - RULER - 8, 7);
      if (word === lit) box("accent", from, labelTop, wide, LABELS - 8, 7);
      use(word === lit ? "on-accent" : word.doubtful ? "doubt" : "ink");
      pen.font = `500 13px ${font}`;
      const size = Math.min(13, (13 * (wide - 4)) / pen.measureText(word.word).width);
      if (size < 5) continue;
      pen.font = `500 ${Math.max(Math.floor(size), 9)}px ${font}`;
      pen.fillText(word.word, from + wide / 2, labelTop + 13.5, wide - 2);
    }

    const barSeconds = BAR_PIXELS / PIXELS_PER_SECOND;
    const perBar = Math.round(barSeconds * PEAKS_PER_SECOND);
    for (let bar = Math.floor(this.#left / barSeconds); x(bar * barSeconds) < width; bar++) {
      const high = Math.max(loudest(this.#peaks, bar * perBar, (bar + 1) * perBar) * room, 2);
      const middle = (bar + 0.5) * barSeconds;
      const colour = lit && lit.start <= middle && middle < lit.end ? "accent" : "wave";
      box(colour, x(middle) - 1.25, RULER + 3 + (room - high) / 2, 2.5, high, 1.25);
    }
    box("ink", x(time) - 0.75, RULER - 4, 1.5, room + 8, 1);
  }

  #drawOverview(time, duration, shown) {
    const { width, height, box } = surface(this.overview);
    if (!duration) return;
    const [bars, key] = [Math.floor(width / 3), `${width} ${duration}`];
    if (this.#summary.key !== key) {
      const step = (duration * PEAKS_PER_SECOND) / bars;
      const level = (_, bar) => loudest(this.#peaks, bar * step, (bar + 1) * step);
      this.#summary = { key, levels: Array.from({ length: bars }, level) };
    }
    const scale = width / duration;
    box("tint", this.#left * scale, 0, Math.max(shown * scale, 3), height, 6);
    for (const { start, end } of this.damaged) box("danger", start * scale, height - 3, Math.max((end - start) * scale, 3), 3);
    this.#summary.levels.forEach((level, bar) => {
      const [x, high] = [(bar * width) / bars, Math.max(level * (height - 8), 1.5)];
      box(x < time * scale ? "accent" : "wave", x, (height - high) / 2, 1.75, high);
    });
  }
}
