// The words on the page. They are only ever set as text, never as HTML.
import { clock } from "./dom.js";
import { correct, rename, voiceOf } from "./edits.js";
import { editInPlace } from "./inline-edit.js";

const DOUBTFUL_BELOW = 0.5;
const LEAVE_SCROLL_MS = 3000;
const COLOURS = 6;
const LONGEST_NAME = 64;

const make = (tag, className = "") => Object.assign(document.createElement(tag), { className });

export class TranscriptView {
  /** The spoken words, in order of time. */
  words = [];
  /** The elements of those that were given to be aligned, and not found. */
  unspoken = [];
  lit = null;
  #isFinal = false;
  #labels = [];
  #colours = new Map();
  #liveLine = null;
  #byElement = new WeakMap();
  #tabStop = null;
  #scrolledAt = -Infinity;

  constructor(root, player) {
    Object.assign(this, { root, player });
    root.onclick = (event) => this.#click(event);
    root.ondblclick = ({ target }) => this.correct(this.#byElement.get(target));
    for (const type of ["wheel", "touchmove", "pointerdown"]) {
      root.addEventListener(type, () => (this.#scrolledAt = performance.now()), { passive: true });
    }
  }

  clear() {
    [this.words, this.unspoken, this.#labels] = [[], [], []];
    this.lit = this.#tabStop = this.#liveLine = null;
    this.#isFinal = false;
    this.#colours.clear();
    this.root.replaceChildren();
  }

  /** The whole result, which has the speakers, in place of what was streamed. */
  show({ segments }) {
    const [top, hadFocus] = [this.root.scrollTop, this.root.contains(document.activeElement)];
    this.clear();
    for (const segment of segments) this.add(segment);
    this.words.sort((a, b) => a.start - b.start).forEach((word, index) => (word.index = index));
    [this.#isFinal, this.root.scrollTop] = [true, top];
    if (hadFocus) (this.at(this.player.time) ?? this.#tabStop)?.element.focus({ preventScroll: true });
  }

  /** A partial or final event of a live session. */
  showLive({ type, text, ends }) {
    if (!this.#liveLine && text) {
      this.#liveLine = Object.assign(make("p", "live"), { dir: "auto" });
      this.#liveLine.append(make("span", "settled"), make("span", "unsettled"));
      this.root.append(this.#liveLine);
    }
    if (!this.#liveLine) return;
    if (type === "final") this.#liveLine.firstChild.append(text);
    this.#liveLine.lastChild.textContent = type === "final" ? "" : text;
    this.root.scrollTop = this.root.scrollHeight;
    if (ends) this.#liveLine = null;
  }

  name(names) {
    for (const { element, key, label } of this.#labels) {
      if (!element.isContentEditable) element.textContent = names[key] ?? label;
    }
  }

  #addLabel({ key, label }, colour) {
    const element = make("span", `speaker ${colour}`);
    Object.assign(element, { textContent: label, role: "button", tabIndex: 0, title: "Rename" });
    const edit = () => this.#isFinal && editInPlace(element, (name) => rename(key, name.slice(0, LONGEST_NAME)));
    element.onclick = edit;
    element.onkeydown = (event) => {
      if (element.isContentEditable || event.key !== "Enter") return;
      event.preventDefault();
      edit();
    };
    this.#labels.push({ element, key, label });
    this.root.append(element);
  }

  add(segment) {
    const [row, time, line] = [make("div", "segment"), make("time"), make("p")];
    const voice = voiceOf(segment);
    if (voice) {
      if (!this.#colours.has(voice.key)) this.#colours.set(voice.key, `voice-${this.#colours.size % COLOURS}`);
      row.classList.add("voiced", this.#colours.get(voice.key));
      if (this.#labels.at(-1)?.key !== voice.key) this.#addLabel(voice, this.#colours.get(voice.key));
    }
    if (segment.start !== null) {
      time.textContent = clock(segment.start);
      time.title = "Play from here";
      time.onclick = () => this.player.play(segment.start);
    }
    line.dir = "auto";
    line.lang = segment.language ?? "";
    let place = 0;
    for (const word of segment.words) {
      const found = Math.max(segment.text.indexOf(word.word, place), place);
      line.append(segment.text.slice(place, found), this.#element(word, segment));
      place = found + word.word.length;
    }
    row.append(time, line);
    this.root.append(row);
  }

  #element(given, segment) {
    const element = make("span");
    element.textContent = given.word;
    if (given.start === null) {
      if (!given.aside) this.unspoken.push(element);
      return Object.assign(element, { className: "word unspoken", title: "Not spoken", tabIndex: -1 });
    }
    const word = { given, segment, element, index: this.words.length };
    this.#draw(word);
    element.role = "button";
    element.tabIndex = -1;
    this.words.push(word);
    this.#byElement.set(element, word);
    if (!this.#tabStop) this.#setTabStop(word);
    return element;
  }

  #draw(word) {
    const { element, given } = word;
    Object.assign(word, given, { doubtful: given.probability < DOUBTFUL_BELOW });
    element.textContent = given.word;
    element.title = `${word.doubtful ? "Doubtful. " : ""}${describe(word)}`;
    element.classList.add("word");
    element.classList.toggle("doubtful", word.doubtful);
    element.classList.toggle("corrected", Boolean(given.was));
  }

  correct(word) {
    if (!word || !this.#isFinal) return;
    const redraw = () => {
      this.#draw(word);
      this.player.pause(word.start);
    };
    editInPlace(word.element, (text) => correct(word.segment, word.given, text, redraw));
  }

  showNextUnspoken() {
    const shown = this.root.querySelector(".unspoken.shown");
    const next = this.unspoken[(this.unspoken.indexOf(shown) + 1) % this.unspoken.length];
    shown?.classList.remove("shown");
    next.classList.add("shown");
    this.#reveal(next);
  }

  /** The index of the first word that ends after `time`. */
  #search(time) {
    let [low, high] = [0, this.words.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.words[middle].end > time) high = middle;
      else low = middle + 1;
    }
    return low;
  }

  between(from, to) {
    return this.words.slice(this.#search(from), this.#search(to) + 1);
  }

  at(time) {
    const word = this.words[this.#search(time)];
    return word?.start <= time ? word : null;
  }

  light(time) {
    const word = this.at(time);
    if (word === this.lit) return;
    this.lit?.element.classList.remove("lit");
    this.lit = word;
    if (!word) return;
    word.element.classList.add("lit");
    if (!this.root.contains(document.activeElement)) this.#setTabStop(word);
    if (performance.now() - this.#scrolledAt > LEAVE_SCROLL_MS) this.#reveal(word.element);
  }

  // The page itself moves only if the word would otherwise be off the screen, as on a phone.
  #reveal(element) {
    const [frame, box] = [this.root, element].map((each) => each.getBoundingClientRect());
    if (box.top < frame.top || box.bottom > frame.bottom - 12) {
      this.root.scrollTop += box.top - frame.top - frame.height / 3;
    }
    element.scrollIntoView({ block: "nearest" });
  }

  // The transcript is one stop for Tab, and arrows move within it.
  #setTabStop(word) {
    if (this.#tabStop) this.#tabStop.element.tabIndex = -1;
    (this.#tabStop = word).element.tabIndex = 0;
  }

  #select(word) {
    this.#setTabStop(word);
    word.element.focus();
    this.player.seek(word.start);
  }

  hear(word) {
    this.#setTabStop(word);
    this.player.play(word.start, word.end);
  }

  hearNextDoubt() {
    const doubts = this.words.filter((word) => word.doubtful);
    const word = doubts.find(({ start }) => start > this.player.time) ?? doubts[0];
    this.#scrolledAt = -Infinity;
    this.hear(word);
  }

  #click({ target, shiftKey }) {
    const word = !target.isContentEditable && this.#byElement.get(target);
    if (word && shiftKey) this.player.play(word.start);
    else if (word) this.hear(word);
  }

  /** Keys start from the lit word, wherever the focus is. */
  key(event) {
    const from = this.words[this.#search(this.player.time)] ?? this.words.at(-1);
    if (!from) return;
    const forward = from.element.matches(":dir(rtl)") ? -1 : 1;
    const moves = {
      ArrowRight: () => this.words[from.index + forward],
      ArrowLeft: () => this.words[from.index - forward],
      ArrowDown: () => this.#sentence(from, "nextElementSibling"),
      ArrowUp: () => this.#sentence(from, "previousElementSibling"),
      Home: () => this.words[0],
      End: () => this.words.at(-1),
    };
    if (event.key === "Enter") this.#click({ target: from.element, shiftKey: event.shiftKey });
    else if (event.key === "F2") this.correct(from);
    else if (event.key in moves) this.#select(moves[event.key]() ?? from);
    else return;
    event.preventDefault();
  }

  #sentence(word, direction) {
    for (let row = word.element.closest(".segment"); (row = row[direction]); ) {
      const first = row.querySelector(".word[role=button]");
      if (first) return this.#byElement.get(first);
    }
  }
}

export function describe({ start, end, probability }) {
  return `${clock(start, 2)} – ${clock(end, 2)} · ${Math.round(100 * probability)}% sure`;
}
