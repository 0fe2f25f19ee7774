// Keyboard shortcuts, and the dialog that lists them.

import { byId, make, typed } from "./dom.js";
import { undoLast } from "./editor.js";
import { follow } from "./follower.js";
import { givePassage, selectToHere } from "./passage.js";
import { toggle } from "./player.js";
import { recall, remember } from "./preferences.js";
import { isReading, skip, stepDoubt, stepGap, stepParagraph, stepWord } from "./reader.js";
import { showSpeakers } from "./speakers.js";
import { chooseFiles } from "./uploads.js";

/** @typedef {[keys: string[], meaning: string, action: (step: 1 | -1) => void]} Shortcut Of two keys, the first goes back. */

const dialog = typed("keys", HTMLDialogElement);
const letters = typed("letters", HTMLInputElement);

/** @type {Shortcut[]} */
const READING = [
  [["Space"], "Play or pause", toggle],
  [["←", "→"], "Back or forward 5 seconds", (step) => skip(5 * step)],
  [[",", "."], "Previous or next word", stepWord],
  [["Shift P", "P"], "Previous or next paragraph", stepParagraph],
  [["Shift D", "D"], "Previous or next doubtful word", stepDoubt],
  [["Shift G", "G"], "Previous or next gap", stepGap],
  [["F"], "Follow the current word", follow],
  [["N"], "Name, merge or find speakers", showSpeakers],
  [["I", "O"], "Select from, or up to, the current word", selectToHere],
  [["S"], "Give the selection or paragraph to a speaker", givePassage],
  [["Z"], "Undo the last edit", undoLast],
];
/** @type {Shortcut[]} */
const ANYWHERE = [
  [["/"], "Search", () => typed(isReading() ? "find" : "filter", HTMLInputElement).select()],
  [["U"], "Add recordings", chooseFiles],
  [["?"], "Show these keys", () => dialog.showModal()],
];

/** @param {KeyboardEvent} event */
function nameOf({ key, shiftKey }) {
  if (/^[a-z]$/i.test(key)) return (shiftKey ? "Shift " : "") + key.toUpperCase();
  return (shiftKey ? undefined : { " ": "Space", ArrowLeft: "←", ArrowRight: "→" }[key]) ?? key;
}

addEventListener("keydown", (event) => {
  const { target } = event;
  if (
    event.defaultPrevented ||
    event.ctrlKey ||
    event.metaKey ||
    event.altKey ||
    !(target instanceof Element)
  )
    return;
  if (target.closest("dialog[open], input:not([type=range]), select, textarea")) return;
  const name = nameOf(event);
  if (name === "Space" && target.closest("button:not(.stamp), summary")) return;
  if (!letters.checked && !["Space", "←", "→"].includes(name)) return;
  const shortcut = [...(isReading() ? READING : []), ...ANYWHERE].find(([keys]) => keys.includes(name));
  if (!shortcut) return;
  event.preventDefault();
  const [keys, , action] = shortcut;
  // A key that is held down would take back every edit, and there is no redo.
  if (event.repeat && action === undoLast) return;
  action(name === keys.at(-1) ? 1 : -1);
});

for (const [keys, meaning] of [...READING, ...ANYWHERE]) {
  byId("key-list").append(
    make("dt", "", meaning),
    make("dd", "", ...keys.map((key) => make("kbd", "", key))),
  );
}
letters.checked = !recall("no-letter-keys");
letters.addEventListener("change", () => remember("no-letter-keys", !letters.checked));
byId("show-keys").addEventListener("click", () => dialog.showModal());
