export const byId = (id) => document.getElementById(id);

/** 83.5 is "1:23", or "1:23.50" with two decimals. */
export function clock(seconds, decimals = 0) {
  const scale = 10 ** decimals;
  const units = Math.floor(seconds * scale + 1e-6);
  const minutes = Math.floor(units / scale / 60);
  const rest = ((units % (60 * scale)) / scale).toFixed(decimals);
  const tail = rest.padStart(decimals ? decimals + 3 : 2, "0");
  if (minutes < 60) return `${minutes}:${tail}`;
  return `${Math.floor(minutes / 60)}:${String(minutes % 60).padStart(2, "0")}:${tail}`;
}

export function save(blob, name) {
  const link = Object.assign(document.createElement("a"), { download: name });
  link.href = URL.createObjectURL(blob);
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
