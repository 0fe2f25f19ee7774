// The audio and its controls. The position still moves where the browser cannot play the recording.

import { AWAY } from "./api.js";
import { byId, setIcon, typed, write, writeOrHide } from "./dom.js";
import { clock } from "./format.js";

const audio = typed("audio", HTMLAudioElement);
const speed = typed("speed", HTMLSelectElement);
const button = byId("play");

let source = "";
let duration = 0;
let position = 0;
let ticker = 0;
/** @type {(time: number) => void} */
let listener = () => {};

export const now = () => position;
export const isPlaying = () => !audio.paused && !audio.error;

/** @param {(time: number) => void} moved Called whenever the position changes. */
export function onMove(moved) {
  listener = moved;
}

/** @param {number} time */
function move(time) {
  position = time;
  write(byId("elapsed"), clock(time));
  listener(time);
}

/**
 * @param {string} url With "", the player lets go of its recording.
 * @param {number} seconds
 */
export function load(url, seconds) {
  [source, duration] = [url, seconds];
  if (url) audio.src = url;
  else audio.removeAttribute("src");
  audio.load();
  writeOrHide(byId("audio-trouble"), "");
  write(byId("length"), clock(seconds));
  showPlaying();
  move(0);
}

/** @param {number} time */
export function seek(time) {
  move(Math.min(Math.max(time, 0), duration));
  if (audio.readyState && !audio.error) audio.currentTime = position;
}

export function play() {
  if (audio.error) audio.load();
  // A refusal is either a pause that came first, or an error that has its own event.
  audio.play().catch(() => {});
}

export function toggle() {
  if (isPlaying()) audio.pause();
  else play();
}

function track() {
  if (audio.readyState && !audio.error && !audio.seeking) move(audio.currentTime);
}

function showPlaying() {
  button.setAttribute("aria-label", isPlaying() ? "Pause" : "Play");
  setIcon(button, isPlaying() ? "pause" : "play");
  clearInterval(ticker);
  // `timeupdate` comes four times a second, which is slower than speech.
  if (isPlaying()) ticker = setInterval(track, 40);
  else track();
}

/** The audio element gives one error for a format it does not know and for a request that failed. */
async function whySilent() {
  const reply = await fetch(source, { headers: { Range: "bytes=0-0" }, cache: "no-store" }).catch(
    () => undefined,
  );
  reply?.body?.cancel();
  if (!reply) return `${AWAY} Press Play to try again.`;
  if (reply.status === 404) return "The server no longer has this recording's audio.";
  if (!reply.ok) return `The audio could not be loaded (status ${reply.status}). Press Play to try again.`;
  return "This browser cannot play the recording's format. You can still read, search and download the transcript.";
}

audio.addEventListener("error", async () => {
  const failed = source;
  showPlaying();
  const text = await whySilent();
  if (source === failed && audio.error) writeOrHide(byId("audio-trouble"), text);
});
audio.addEventListener("loadedmetadata", () => {
  writeOrHide(byId("audio-trouble"), "");
  if (position) audio.currentTime = position;
});
// The system's media controls seek too.
audio.addEventListener("seeked", track);
for (const type of ["play", "pause", "emptied"]) audio.addEventListener(type, showPlaying);
speed.addEventListener(
  "change",
  () => (audio.playbackRate = audio.defaultPlaybackRate = Number(speed.value)),
);
button.addEventListener("click", toggle);
