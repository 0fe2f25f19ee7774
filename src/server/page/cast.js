// The speakers of the open transcript as the server has them, and the requests that edit them. No elements here.

import { explain, Failure, jobPath } from "./api.js";
import { count } from "./format.js";
import { request } from "./session.js";

/** @import { Cast } from "./api.js" */

/** @type {{ path: string, cast: Cast } | undefined} */
let open;
/** @type {((cast: Cast | undefined) => void)[]} */
const listeners = [];
/** Requests go one at a time, so that each names the revision that the last one made. @type {Promise<unknown>} */
let turn = Promise.resolve();
let isCatchingUp = false;

export const currentCast = () => open?.cast;

/** @param {(cast: Cast | undefined) => void} listener */
export function onCast(listener) {
  listeners.push(listener);
}

/**
 * @param {string} id
 * @param {AbortSignal} [signal]
 * @returns {Promise<Cast>}
 */
export const fetchCast = (id, signal) => request(`${jobPath(id)}/edits`, { signal });

/**
 * @param {string} id
 * @param {Cast | undefined} cast
 */
export function setCast(id, cast) {
  open = cast && { path: jobPath(id), cast };
  for (const listener of listeners) listener(cast);
}

/**
 * Replaces the cast with what `ask` gives, unless another transcript has been opened meanwhile.
 * @param {(path: string, cast: Cast) => Promise<Cast>} ask
 */
function update(ask) {
  const mine = open;
  const done = turn.then(async () => {
    if (!mine) return;
    const cast = await ask(mine.path, mine.cast);
    if (open !== mine || cast.revision === mine.cast.revision) return;
    mine.cast = cast;
    for (const listener of listeners) listener(cast);
  });
  turn = done.catch(() => {});
  return done;
}

const reload = () => update((path) => request(`${path}/edits`));

/**
 * Fetches what was changed elsewhere. If that fails, the next poll tries again.
 * @param {number} revision The job's.
 */
export async function catchUp(revision) {
  if (!open || revision <= open.cast.revision || isCatchingUp) return;
  isCatchingUp = true;
  await reload().catch(() => {});
  isCatchingUp = false;
}

/**
 * Gives "", or why the change was not made.
 * @param {string} route
 * @param {(cast: Cast) => object} body
 */
async function change(route, body) {
  try {
    await update((path, cast) => request(`${path}/${route}`, { method: "POST", body: body(cast) }));
    return "";
  } catch (error) {
    // With no reply, the change may yet have been made.
    await reload().catch(() => {});
    const isOutdated = error instanceof Failure && error.status === 409;
    return isOutdated ? "The speakers were changed elsewhere, and are now shown as they are." : explain(error);
  }
}

/** An edit from the moment that the user begins it. It is for the speakers as they were then, and for no other job. */
export class Attempt {
  #mine = open;
  speakers = open?.cast.speakers ?? [];
  #revision = open?.cast.revision;

  /**
   * Gives "", or why it was not made. A further try is for the speakers as they are by then.
   * @param {object} edit
   */
  async make(edit) {
    if (!open || open !== this.#mine) return "That transcript is no longer open.";
    const mine = open;
    const refusal = await change("edits", () => ({ revision: this.#revision, edit }));
    ({ speakers: this.speakers, revision: this.#revision } = mine.cast);
    return refusal;
  }
}

export const undo = () => change("undo", ({ revision }) => ({ revision }));

/**
 * What finding the speakers anew would cost the user, if anything.
 * @param {ReturnType<typeof currentCast>} cast
 */
export function lossOf(cast) {
  if (cast?.edits) return `Your ${count(cast.edits, "edit")} of the speakers, names included, will then be lost.`;
  return cast?.speakers.some(({ is_named }) => is_named) ? "The speakers may then lose their names." : "";
}
