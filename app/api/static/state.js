// All that the page knows. Only `update` changes it, and view.js draws it.
export const state = {
  /** "idle", "recording", "working", "done", or "stopped" by Cancel or an error. */
  phase: "idle",
  file: null,
  /** The file is a recording that exists nowhere else. */
  isUnsaved: false,
  /** A text's file that is not UTF-8, which only the server can read. */
  textFile: null,
  /** While working: what is being done, and how much of it. */
  stage: "",
  fraction: NaN,
  /** The fields from which `result` was made. */
  request: null,
  result: null,
  /** What the user calls each speaker or channel. */
  names: {},
  /** A function for each correction, which takes it back. */
  undos: [],
  hasUnsavedEdits: false,
  error: "",
  notice: "",
};

const listeners = [];

export const onUpdate = (listener) => listeners.push(listener);

export function update(changes = {}) {
  Object.assign(state, changes);
  for (const listener of listeners) listener(state);
}

export function fail(error) {
  if (error?.name !== "AbortError") update({ error: error.message });
}
