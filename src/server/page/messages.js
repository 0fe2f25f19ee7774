// What the page tells and asks the user.

import { byId, iconButton, make, typed, write } from "./dom.js";

const dialog = typed("question", HTMLDialogElement);
const answer = typed("answer", HTMLInputElement);
byId("decline").addEventListener("click", () => dialog.close());

/**
 * Tells a screen reader what others can see.
 * @param {string} text
 */
export function announce(text) {
  byId("spoken").replaceChildren(text);
}

export const dismiss = () => byId("toasts").replaceChildren();

/**
 * Shows an error until it is dismissed or another replaces it.
 * @param {string} text
 */
export function complain(text) {
  const close = iconButton("close", "Dismiss", dismiss);
  byId("toasts").replaceChildren(make("div", "", make("p", "", text), close));
}

/**
 * The user's answer, or null if they decline. With a `title` to edit, the answer is the edited title.
 * @param {{ name: string, detail?: string, verb: string, danger?: boolean, title?: string }} question
 * @returns {Promise<string | null>}
 */
export function ask({ name, detail = "", verb, danger = false, title }) {
  write(byId("question-name"), name);
  write(byId("question-detail"), detail);
  write(byId("agree"), verb);
  byId("agree").className = danger ? "danger" : "primary";
  byId("answer-label").hidden = answer.disabled = title === undefined;
  answer.value = title ?? "";
  dialog.returnValue = "";
  dialog.showModal();
  if (!answer.disabled) answer.select();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue ? answer.value.trim() : null), {
      once: true,
    });
  });
}
