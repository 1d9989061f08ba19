// The words on the page. They are only ever set as text, never as HTML.
import { clock } from "./dom.js";

const DOUBTFUL_BELOW = 0.5;
const LEAVE_SCROLL_MS = 3000;

export class TranscriptView {
  /** The spoken words, in order of time. */
  words = [];
  lit = null;
  #byElement = new WeakMap();
  #tabStop = null;
  #scrolledAt = -Infinity;

  constructor(root, player) {
    Object.assign(this, { root, player });
    root.onclick = (event) => this.#click(event);
    root.onkeydown = (event) => this.#key(event);
    for (const type of ["wheel", "touchmove", "pointerdown"]) {
      root.addEventListener(type, () => (this.#scrolledAt = performance.now()), { passive: true });
    }
  }

  clear(note) {
    [this.words, this.lit, this.#tabStop] = [[], null, null];
    this.root.dataset.empty = note;
    this.root.replaceChildren();
  }

  add(segment) {
    const [row, time, line] = ["div", "time", "p"].map((tag) => document.createElement(tag));
    row.className = "segment";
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
      line.append(segment.text.slice(place, found), this.#element(word));
      place = found + word.word.length;
    }
    row.append(time, line);
    this.root.append(row);
  }

  #element(given) {
    const element = document.createElement("span");
    element.textContent = given.word;
    if (given.start === null) {
      return Object.assign(element, { className: "word unspoken", title: "Not spoken" });
    }
    const doubtful = given.probability < DOUBTFUL_BELOW;
    const word = { ...given, doubtful, element, index: this.words.length };
    element.className = doubtful ? "word doubtful" : "word";
    element.title = `${doubtful ? "Doubtful. " : ""}${describe(word)}`;
    element.role = "button";
    element.tabIndex = -1;
    this.words.push(word);
    this.#byElement.set(element, word);
    if (!this.#tabStop) this.#setTabStop(word);
    return element;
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

  // Not scrollIntoView, which would move the page as well.
  #reveal(element) {
    const [frame, box] = [this.root, element].map((each) => each.getBoundingClientRect());
    if (box.top < frame.top || box.bottom > frame.bottom - 12) {
      this.root.scrollTop += box.top - frame.top - frame.height / 3;
    }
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
    const word = this.#byElement.get(target);
    if (word && shiftKey) this.player.play(word.start);
    else if (word) this.hear(word);
  }

  #key(event) {
    const focused = this.#byElement.get(event.target);
    if (!focused || event.altKey || event.ctrlKey || event.metaKey) return;
    const word = this.words[this.#search(this.player.time)] ?? focused;
    const from = this.player.playing ? word : focused;
    const forward = from.element.matches(":dir(rtl)") ? -1 : 1;
    const moves = {
      ArrowRight: () => this.words[from.index + forward],
      ArrowLeft: () => this.words[from.index - forward],
      ArrowDown: () => this.#sentence(from, "nextElementSibling"),
      ArrowUp: () => this.#sentence(from, "previousElementSibling"),
      Home: () => this.words[0],
      End: () => this.words.at(-1),
    };
    if (event.key === "Enter") this.#click(event);
    else if (event.key in moves) this.#select(moves[event.key]() ?? from);
    else return;
    event.preventDefault();
  }

  #sentence(word, direction) {
    for (let row = word.element.closest(".segment"); (row = row[direction]); ) {
      const first = row.querySelector("[role=button]");
      if (first) return this.#byElement.get(first);
    }
  }
}

export function describe({ start, end, probability }) {
  return `${clock(start, 2)} – ${clock(end, 2)} · ${Math.round(100 * probability)}% sure`;
}
