// Times, sizes, counts and languages as people read them.

const numbers = new Intl.NumberFormat("en");
const times = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
const days = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });
const languages = new Intl.DisplayNames("en", { type: "language" });

/** @param {number} seconds */
function split(seconds) {
  const whole = Math.max(0, Math.floor(seconds));
  return [Math.floor(whole / 3600), Math.floor(whole / 60) % 60, whole % 60];
}

/**
 * 1:02:03, or 2:03.
 * @param {number} seconds
 */
export function clock(seconds) {
  const parts = split(seconds);
  return (parts[0] ? parts : parts.slice(1)).map((part, at) => `${part}`.padStart(at ? 2 : 1, "0")).join(":");
}

/**
 * 2 minutes 3 seconds, for a screen reader.
 * @param {number} seconds
 */
export function spokenTime(seconds) {
  const parts = split(seconds).map((part, at) => part && count(part, ["hour", "minute", "second"][at]));
  return parts.filter(Boolean).join(" ") || "0 seconds";
}

/** @param {number} value */
export const number = (value) => numbers.format(value);

/**
 * @param {number} value
 * @param {string} one
 * @param {string} many
 */
export const count = (value, one, many = `${one}s`) => `${number(value)} ${value === 1 ? one : many}`;

/** @param {number} share From 0 to 1. */
export const percent = (share) => `${Math.floor(share * 100)}%`;

/** @param {string} code ISO 639-1. */
export const languageName = (code) => languages.of(code) ?? code;

/** @param {number} bytes */
export function size(bytes) {
  if (bytes >= 2 ** 30) return `${(bytes / 2 ** 30).toFixed(1)} GiB`;
  if (bytes >= 2 ** 20) return `${number(Math.round(bytes / 2 ** 20))} MiB`;
  return `${number(Math.ceil(bytes / 2 ** 10))} KiB`;
}

/**
 * The time if it was today, or else the day.
 * @param {string} stamp RFC 3339.
 */
export function moment(stamp) {
  const date = new Date(stamp);
  return (date.toDateString() === new Date().toDateString() ? times : days).format(date);
}

/** The letters that Unicode does not take apart, as people type them who lack their keys. */
const PLAIN = new Map(
  Object.entries({ ß: "ss", æ: "ae", œ: "oe", ł: "l", ø: "o", đ: "d", ð: "d", þ: "th", ħ: "h", ı: "i", ς: "σ" }),
);

/**
 * Text as a search compares it: without case, accents or punctuation, and with single spaces.
 * @param {string} text
 */
export function fold(text) {
  return text
    .normalize("NFKD")
    .toLowerCase()
    .replace(/[^\0-\x7f]/g, (letter) => PLAIN.get(letter) ?? letter)
    .replace(/[\p{Pd}_/]/gu, " ")
    .replace(/[\u0300-\u036f\p{P}\p{Cf}]/gu, "")
    .replace(/\s+/g, " ")
    .trim();
}
