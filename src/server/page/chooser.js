// The question of which speaker, for a passage or a merge.

import { byId, colour, make, typed, write } from "./dom.js";
import { answerOf } from "./messages.js";

/** @import { Speaker } from "./api.js" */

const dialog = typed("chooser", HTMLDialogElement);
const list = byId("choices");

/**
 * The speaker who is chosen, or the key of one of the `others`, or undefined if the user declines.
 * @param {{ name: string, detail: string, speakers: Speaker[], others?: Record<string, string> }} question
 */
export async function choose({ name, detail, speakers, others = {} }) {
  write(byId("chooser-name"), name);
  write(byId("chooser-detail"), detail);
  const choice = (/** @type {string} */ className, /** @type {string} */ text, /** @type {string} */ value) =>
    Object.assign(make("button", className, make("bdi", "", text)), { value });
  list.replaceChildren(
    ...speakers.map((speaker, at) => colour(choice("person", speaker.name, `${at}`), speaker)),
    ...Object.entries(others).map(([key, text]) => choice("", text, key)),
  );
  // A list that scrolls would take the focus itself.
  list.firstElementChild?.setAttribute("autofocus", "");
  const answer = await answerOf(dialog);
  return answer in others ? answer : speakers[parseInt(answer)];
}

list.addEventListener("keydown", (event) => {
  const { target, key } = event;
  if (!(target instanceof Element) || !["ArrowDown", "ArrowUp"].includes(key)) return;
  event.preventDefault();
  const next = key === "ArrowDown" ? target.nextElementSibling : target.previousElementSibling;
  if (next instanceof HTMLElement) next.focus();
});
