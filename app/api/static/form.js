// What the user has asked for, as the server's fields.
import { byId } from "./dom.js";
import { state } from "./state.js";

export const isAligning = () => byId("aligning").checked;

/** Those that live audio takes too. */
export function listeningFields() {
  return {
    language: byId("language").value.trim(),
    model: byId("model").value,
    task: !isAligning() && byId("translate").checked && "translate",
    keywords: byId("keywords").value.split(",").map((word) => word.trim()).filter(Boolean),
  };
}

export function requestFields() {
  return {
    ...listeningFields(),
    file: state.file,
    text: isAligning() ? (state.textFile ?? byId("text").value.trim()) : "",
    diarize: byId("diarize").checked,
    verbatim: !isAligning() && byId("verbatim").checked,
    channels: !isAligning() && byId("channels").checked && "separate",
  };
}

export function differsFrom(request) {
  const plain = (value) => (Array.isArray(value) ? value.join() : value);
  return Object.entries(requestFields()).some(([name, value]) => plain(value) !== plain(request[name]));
}
