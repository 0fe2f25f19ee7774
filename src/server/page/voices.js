// The voices that the server remembers: adding one, listing them and forgetting one.

import { explain } from "./api.js";
import { byId, make, typed, writeOrHide } from "./dom.js";
import { moment } from "./format.js";
import { announce, ask, complain, dismiss } from "./messages.js";
import { request } from "./session.js";

/** @typedef {{ id: string, name: string, seconds: number, created_at: string }} Voice */

const VOICES = "api/v1/voices";
/** The recording is decoded from its start as far as the sample. */
const PATIENCE_MS = 600_000;

const dialog = typed("voices", HTMLDialogElement);
const list = byId("voice-list");

/**
 * @param {string} name
 * @param {object} body Says whose voice it is.
 */
export async function remember(name, body) {
  const detail =
    `The server keeps up to 30 seconds of ${name} talking, in place of any that it has under that name, and names them in ` +
    "the recordings whose speakers it finds from now on. The sample stays until you forget it, even if this recording is deleted.";
  if ((await ask({ name: "Remember this voice?", detail, verb: "Remember" })) === null) return;
  list.replaceChildren();
  writeOrHide(byId("no-voices"), `Taking a sample of ${name}…`);
  dialog.showModal();
  try {
    await request(VOICES, { method: "POST", body, signal: AbortSignal.timeout(PATIENCE_MS) });
    dismiss();
    announce(`${name}'s voice is remembered.`);
    if (dialog.open) await showVoices();
  } catch (error) {
    dialog.close();
    complain(explain(error));
  }
}

/** @param {Voice} voice */
function row({ id, name, seconds, created_at }) {
  const button = make("button", "", "Forget");
  button.type = "button";
  button.setAttribute("aria-label", `Forget ${name}`);
  button.addEventListener("click", async () => {
    const detail = `The sample of ${name} is removed from the server for good. Transcripts keep the name.`;
    if ((await ask({ name: "Forget this voice?", detail, verb: "Forget", danger: true })) === null) return;
    try {
      await request(`${VOICES}/${encodeURIComponent(id)}`, { method: "DELETE" });
      announce(`${name}'s voice is forgotten.`);
    } catch (error) {
      complain(`Could not forget the voice. ${explain(error)}`);
    }
    await showVoices();
    byId("voices-close").focus();
  });
  const facts = make("small", "", `${Math.round(seconds)} s · ${moment(created_at)}`);
  return make("li", "", make("div", "", make("bdi", "name", name), facts), button);
}

async function showVoices() {
  try {
    /** @type {Voice[]} */
    const voices = await request(VOICES);
    list.replaceChildren(...voices.map(row));
    writeOrHide(
      byId("no-voices"),
      voices.length ? "" : "There are none. Name a speaker, and then choose to remember their voice.",
    );
    if (!dialog.open) dialog.showModal();
  } catch (error) {
    complain(`Could not list the voices. ${explain(error)}`);
  }
}

byId("show-voices").addEventListener("click", showVoices);
