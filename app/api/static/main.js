// Connects the page's controls to what they do.
import { askForKey, listModels } from "./api.js";
import { byId, save } from "./dom.js";
import { undo } from "./edits.js";
import { take } from "./files.js";
import { discard, toggleRecording } from "./recorder.js";
import { fail, onUpdate, state, update } from "./state.js";
import { draw, languageNames } from "./view.js";
import { cancel, download, run } from "./work.js";

// Suggestions only: the server takes the code or English name of any language that it knows.
const LANGUAGES = "ar zh nl en fr de hi id it ja ko pl pt ru es sv tr uk vi".split(" ");

async function connect() {
  update({ error: "" });
  const names = await listModels();
  byId("model").replaceChildren(...names.map((name) => new Option(name)));
  byId("model-field").hidden = names.length < 2;
}

for (const [button, input, areTexts] of [["choose", "file", false], ["choose-text", "text-file", true]]) {
  byId(button).onclick = () => byId(input).click();
  byId(input).onchange = ({ target }) => {
    take([...target.files], areTexts).catch(fail);
    target.value = ""; // so that the same file can be chosen again
  };
}
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    if (type === "drop") take([...event.dataTransfer.files]).catch(fail);
  });
}

byId("source").oninput = ({ target }) => update(target.id === "text" ? { textFile: null } : {});
byId("again").onclick = byId("align").onclick = run;
byId("cancel").onclick = cancel;
byId("undo").onclick = undo;
byId("record").onclick = toggleRecording;
byId("discard").onclick = discard;
byId("save").onclick = () => {
  save(state.file, state.file.name);
  update({ isUnsaved: false });
};
byId("change-key").onclick = () => askForKey().then((given) => given && connect()).catch(fail);
byId("downloads").onclick = ({ target }) => target.matches("button") && download(target.value);

addEventListener("keydown", (event) => {
  const isTyping = event.target.isContentEditable || event.target.matches("input, textarea");
  if (event.key === "z" && (event.ctrlKey || event.metaKey) && !isTyping) undo();
});
addEventListener("beforeunload", (event) => {
  if (state.phase === "recording" || state.isUnsaved || state.hasUnsavedEdits) event.preventDefault();
});

byId("languages").append(...LANGUAGES.map((code) => new Option(languageNames.of(code))));
onUpdate(draw);
connect().catch(fail);
