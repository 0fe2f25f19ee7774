// What is asked for the recordings that are added or run again: language, terms, channels and track.

import { JOBS } from "./api.js";
import { byId, typed, write } from "./dom.js";
import { count, languageName } from "./format.js";
import { request } from "./session.js";

/** @import { Job } from "./api.js" */

const panel = typed("options", HTMLDetailsElement);
const language = typed("language", HTMLSelectElement);
const terms = typed("terms", HTMLTextAreaElement);
const choices = [language, typed("channels", HTMLSelectElement), typed("track", HTMLSelectElement)];
let changed = false;

/** The options that are set, under the names of the API's fields. */
export function chosenOptions() {
  const set = [...choices, terms].filter(({ value }) => value.trim());
  return Object.fromEntries(set.map(({ id, value }) => [id, value]));
}

/**
 * What a job is started again with: what it had, until the options here have been touched.
 * @param {Job} job
 */
export function optionsFor({ parameters = {} }) {
  if (changed) return chosenOptions();
  const names = [...choices, terms].map(({ id }) => id).concat("initial_prompt");
  return Object.fromEntries(names.map((name) => [name, parameters[name]]));
}

/** The closed panel still shows what is set. */
function summarise() {
  const listed = terms.value.split(/[\n\t,;]/).filter((term) => term.trim()).length;
  const set = choices.filter(({ value }) => value).map(({ selectedOptions }) => selectedOptions[0].text);
  write(byId("options-set"), [...set, listed && count(listed, "term")].filter(Boolean).join(" · "));
}

async function listLanguages() {
  /** @type {{ languages: string[] }} */
  const { languages } = await request(`${JOBS}/models`);
  const options = languages.map((code) => new Option(languageName(code), code));
  if (language.length === 1) language.append(...options.sort((a, b) => a.text.localeCompare(b.text)));
}

panel.addEventListener("input", () => {
  changed = true;
  summarise();
});
panel.addEventListener("toggle", () => {
  // The page already says when the server is away, and the next opening asks again.
  if (panel.open && language.length === 1) listLanguages().catch(() => {});
});
