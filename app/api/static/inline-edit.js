/** Lets the user retype an element's text. Enter or leaving it calls `onChange`; Escape does not. */
export function editInPlace(element, onChange) {
  if (element.isContentEditable) return;
  const before = element.textContent;
  const listening = new AbortController();
  const finish = (isKept) => {
    listening.abort();
    const text = element.textContent.trim().replace(/\s+/g, " ");
    element.contentEditable = "inherit";
    element.textContent = before;
    getSelection().removeAllRanges();
    if (isKept && text && text !== before) onChange(text);
  };
  const onKey = (event) => {
    event.stopPropagation();
    if (event.isComposing || !["Enter", "Escape"].includes(event.key)) return;
    event.preventDefault();
    finish(event.key === "Enter");
    element.focus();
  };
  element.contentEditable = "plaintext-only";
  element.addEventListener("keydown", onKey, listening);
  element.addEventListener("blur", () => finish(true), listening);
  element.focus();
  getSelection().selectAllChildren(element);
}
