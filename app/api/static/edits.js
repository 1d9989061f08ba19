// Changes to a result: corrected words, and speakers' names.
import { state, update } from "./state.js";

export function voiceOf({ speaker, channel }) {
  if (speaker) return { key: speaker, label: speaker };
  return channel === undefined ? null : { key: `channel ${channel}`, label: `Channel ${channel}` };
}

/** In the order in which the server takes their names. */
export function voicesOf({ segments, turns, channels = 0 }) {
  if (!turns) return Array.from({ length: channels }, (_, channel) => voiceOf({ channel }));
  return [...new Set(segments.map(({ speaker }) => speaker).filter(Boolean))].map((speaker) => voiceOf({ speaker }));
}

function remember(undo, changes) {
  update({ ...changes, undos: [...state.undos, undo], hasUnsavedEdits: true });
}

/** The word keeps its times. `redraw` shows it as it then is. */
export function correct(segment, word, spelling, redraw) {
  const { result } = state;
  const before = { word: word.word, was: word.was, probability: word.probability };
  const texts = [segment.text, result.text];
  const at = placeOf(word, segment.words, segment.text, "word");
  const whole = placeOf(segment, result.segments, result.text, "text") + at;
  const respelled = (text, place) => text.slice(0, place) + spelling + text.slice(place + before.word.length);
  [segment.text, result.text] = [respelled(segment.text, at), respelled(result.text, whole)];
  Object.assign(word, { word: spelling, was: word.was ?? word.word, probability: 1 });
  redraw();
  remember(() => {
    [segment.text, result.text] = texts;
    Object.assign(word, before);
    redraw();
  });
}

/** Where one of the parts that spell a text begins in it. */
function placeOf(wanted, parts, text, field) {
  let place = 0;
  for (const part of parts) {
    place = text.indexOf(part[field], place);
    if (part === wanted) return place;
    place += part[field].length;
  }
}

export function rename(key, name) {
  const { names } = state;
  remember(() => update({ names }), { names: { ...names, [key]: name } });
}

export function undo() {
  state.undos.at(-1)?.();
  update({ undos: state.undos.slice(0, -1) });
}
