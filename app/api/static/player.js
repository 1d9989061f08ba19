// Plays a file, or an exact stretch of it.
//
// A decoded copy starts and stops to the sample, and gives the waveform. Until there is one, and for
// files too large to hold, an <audio> element stands in, which is exact only to tens of milliseconds.

const LONGEST_SECONDS = 80 * 60;
const SAMPLE_RATE = 16000; // the server's
const FADE_SECONDS = 0.003; // against clicks

export class Player {
  buffer = null;
  duration = 0;
  playing = false;
  #element = new Audio();
  #context;
  #source = null;
  #from = 0;
  #until = Infinity;
  #began = 0;
  #timer;
  #file;

  constructor(onChange) {
    this.onChange = onChange;
    this.#element.onended = () => this.pause();
    this.#element.onplaying = () => {
      if (this.#until === Infinity) return;
      this.#timer = setTimeout(() => this.#finish(), 1000 * (this.#until - this.time));
    };
  }

  /** Resolves to the decoded copy, or to null if there will be none. */
  async load(file) {
    this.pause();
    [this.#file, this.buffer, this.#from] = [file, null, file ? this.#from : 0];
    if (!file) {
      this.duration = 0;
      return null;
    }
    const element = this.#element;
    URL.revokeObjectURL(element.src);
    element.src = URL.createObjectURL(file);
    await new Promise((resolve) => (element.onloadedmetadata = element.onerror = resolve));
    const seconds = Number.isFinite(element.duration) ? element.duration : 0;
    this.duration ||= seconds;
    this.onChange();
    if (seconds > LONGEST_SECONDS) return null;
    const decoder = new OfflineAudioContext(1, 1, SAMPLE_RATE);
    const buffer = await file.arrayBuffer().then((data) => decoder.decodeAudioData(data)).catch(() => null);
    if (file !== this.#file || !buffer) return null;
    this.duration ||= buffer.duration;
    return (this.buffer = buffer);
  }

  get canPlay() {
    return Boolean(this.#file && (this.buffer || !this.#element.error));
  }

  /** Playing, and not just one word. */
  get playingOn() {
    return this.playing && this.#until === Infinity;
  }

  get time() {
    if (!this.playing) return this.#from;
    if (!this.#source) return Math.min(this.#element.currentTime, this.#until);
    const heard = this.#context.currentTime - this.#began - (this.#context.outputLatency ?? 0);
    return Math.min(this.#from + Math.max(heard, 0), this.#until);
  }

  /** With `until`, it stops there and goes back to `from`, so that the word stays lit. */
  play(from = this.time, until = Infinity) {
    this.pause();
    [this.#from, this.#until, this.playing] = [from, until, this.canPlay];
    if (this.buffer) {
      this.#playDecoded();
    } else if (this.playing) {
      this.#element.currentTime = from;
      this.#element.play().catch((error) => error.name === "AbortError" || this.pause());
    }
    this.onChange();
  }

  #playDecoded() {
    const context = (this.#context ??= new AudioContext());
    context.resume();
    const length = Math.max(Math.min(this.#until, this.buffer.duration) - this.#from, 0);
    const start = (this.#began = context.currentTime + 0.01);
    const volume = new GainNode(context, { gain: 0 });
    volume.gain.setValueAtTime(0, start).linearRampToValueAtTime(1, start + FADE_SECONDS);
    const fadeOut = start + Math.max(length - FADE_SECONDS, FADE_SECONDS);
    volume.gain.setValueAtTime(1, fadeOut).linearRampToValueAtTime(0, fadeOut + FADE_SECONDS);
    this.#source = new AudioBufferSourceNode(context, { buffer: this.buffer });
    this.#source.connect(volume).connect(context.destination);
    this.#source.onended = () => this.#finish();
    this.#source.start(start, this.#from, length);
  }

  #finish() {
    this.pause(this.#until === Infinity ? this.duration : this.#from);
  }

  pause(at = this.time) {
    [this.#from, this.playing] = [at, false];
    clearTimeout(this.#timer);
    this.#element.pause();
    if (this.#source) {
      this.#source.onended = null;
      this.#source.stop();
      this.#source = null;
    }
    this.onChange();
  }

  seek(time) {
    const within = Math.min(Math.max(time, 0), this.duration);
    if (this.playingOn) this.play(within);
    else this.pause(within);
  }

  toggle() {
    if (this.playing) this.pause();
    else this.play(this.time < this.duration - 0.05 ? this.time : 0);
  }
}
