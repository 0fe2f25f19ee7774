// Switches that outlast a visit, where the browser allows storage.

/** @typedef {"signed-in" | "no-letter-keys"} Switch */

/** @param {Switch} name */
export function recall(name) {
  try {
    return localStorage.getItem(`transcribe.v1.${name}`) === "true";
  } catch {
    return false;
  }
}

/**
 * @param {Switch} name
 * @param {boolean} on
 */
export function remember(name, on) {
  try {
    localStorage.setItem(`transcribe.v1.${name}`, String(on));
  } catch {
    // The switch then lasts only as long as the page.
  }
}
