// A transcript arranged for reading: its paragraphs, the word at a time, and search. No elements here.

import { fold } from "./format.js";

/** @import { Result, Segment, Span, Speaker } from "./api.js" */
/** @typedef {{ from: number, to: number }} Run The words from one index up to, but without, another. */
/** @typedef {Run & { language?: string }} Paragraph It has one speaker, and one language. */

/** A word with less confidence than this is doubtful. */
export const DOUBT = 0.6;
/** Seconds. A player does not land exactly on the time it is given. */
const SLACK = 0.004;

/**
 * The first index below `length` from which `holds` is true, or else `length`.
 * @param {number} length
 * @param {(at: number) => boolean} holds
 */
export function firstWhere(length, holds) {
  let [low, high] = [0, length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (holds(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

/**
 * How many of the ascending `values` are at most `limit`.
 * @param {ArrayLike<number>} values
 * @param {number} limit
 */
export const rank = (values, limit) => firstWhere(values.length, (at) => values[at] > limit);

/**
 * The index of the first of the ascending `times` after `now`, or of the last before it. It wraps around.
 * @param {ArrayLike<number>} times
 * @param {number} now
 * @param {1 | -1} step
 */
export function neighbour(times, now, step) {
  const at = step > 0 ? rank(times, now + SLACK) : rank(times, now - SLACK) - 1;
  return (at + times.length) % times.length;
}

export class Transcript {
  /** @type {{ text: string, offsets: Uint32Array } | undefined} */
  #index;
  /** The indices of the words by their starts, and those starts. People who talk at once are not so in the text. */
  #order;
  #times;
  #segments;
  /** Each word's speaker. @type {(Speaker | undefined)[]} */
  speakers = [];
  /** Paragraphs and gaps, in order. @type {(Paragraph | Span)[]} */
  blocks = [];

  /** @param {Result} result */
  constructor(result) {
    this.words = result.word_segments ?? [];
    this.gaps = result.gaps ?? [];
    this.model = result.model_used ?? "";
    this.language = result.language ?? "";
    this.duration = Math.max(result.duration ?? 0, this.words.at(-1)?.end ?? 0, this.gaps.at(-1)?.end ?? 0);
    this.#order = Uint32Array.from(this.words.keys());
    if (this.words.some(({ speaker }) => speaker))
      this.#order.sort((a, b) => this.words[a].start - this.words[b].start || a - b);
    /** Each word's start, made to differ from all others so that every word can be reached. */
    this.starts = new Float64Array(this.words.length);
    /** The indices of the doubtful words, by their starts. @type {number[]} */
    this.doubts = [];
    let earliest = 0;
    for (const at of this.#order) {
      const word = this.words[at];
      this.starts[at] = Math.max(word.start, earliest);
      earliest = this.starts[at] + 2.5 * SLACK;
      if (word.score < DOUBT) this.doubts.push(at);
    }
    this.#times = Float64Array.from(this.#order, (at) => this.starts[at]);
    this.#segments = result.segments;
  }

  /**
   * Gives the words these speakers, and makes the paragraphs.
   * @param {Speaker[]} speakers
   */
  cast(speakers) {
    this.speakers = Array(this.words.length).fill(undefined);
    for (const speaker of speakers) for (const [from, to] of speaker.words) this.speakers.fill(speaker, from, to);
    this.blocks = this.#arrange(this.#segments);
  }

  /**
   * A paragraph ends at a gap, where the speaker or the language changes, or with a segment once it is long
   * enough or a pause follows.
   * @param {Segment[]} segments
   */
  #arrange(segments) {
    /** @type {(Paragraph | Span)[]} */
    const blocks = [];
    let [from, segment, gap] = [0, 0, 0];
    /** @type {string | undefined} */
    let language;
    const close = (/** @type {number} */ to) => {
      if (to > from) blocks.push({ from, to, language });
      from = to;
    };
    this.words.forEach(({ start, speaker }, at) => {
      for (; gap < this.gaps.length && this.gaps[gap].start < start; gap++) {
        close(at);
        blocks.push(this.gaps[gap]);
      }
      const before = segment;
      // These are the speakers that the words and segments came with, which no later edit changes.
      while (segments[segment]?.start <= start && segments[segment].speaker === speaker) segment++;
      const spoken = segments[segment - 1]?.language ?? language;
      if (this.speakers[at] !== this.speakers[from] || (language && spoken !== language)) close(at);
      language = spoken;
      const [length, pause] = [at - from, at ? start - this.words[at - 1].end : 0];
      if (length >= 200 || (segment > before && (length >= 45 || (length >= 10 && pause >= 1.5)))) close(at);
    });
    close(this.words.length);
    return blocks.concat(this.gaps.slice(gap));
  }

  /**
   * The last word to start by `time`, or -1.
   * @param {number} time
   */
  wordAt(time) {
    return this.#order[rank(this.#times, time + SLACK) - 1] ?? -1;
  }

  /**
   * The gap that `time` lies in.
   * @param {number} time
   */
  gapAt(time) {
    return this.gaps.find(({ start, end }) => start <= time + SLACK && time + SLACK < end);
  }

  /** @param {Run} run */
  text({ from, to }) {
    return this.words
      .slice(Math.max(0, from), to)
      .map(({ word }) => word)
      .join(" ");
  }

  /**
   * The words of each match, in order. A match may begin and end within a word.
   * @param {string} query
   */
  search(query) {
    /** @type {Run[]} */
    const matches = [];
    const needle = fold(query);
    if (!needle) return this.#searchPunctuation(query.trim());
    const { text, offsets } = (this.#index ??= this.#buildIndex());
    for (let at = text.indexOf(needle); at >= 0;) {
      const to = rank(offsets, at + needle.length - 1);
      matches.push({ from: rank(offsets, at) - 1, to });
      at = to < offsets.length ? text.indexOf(needle, offsets[to]) : -1;
    }
    return matches;
  }

  /** @param {string} marks */
  #searchPunctuation(marks) {
    return this.words.flatMap(({ word }, at) => (marks && word.includes(marks) ? { from: at, to: at + 1 } : []));
  }

  #buildIndex() {
    /** @type {Map<string, string>} */
    const known = new Map();
    const offsets = new Uint32Array(this.words.length);
    let text = "";
    this.words.forEach(({ word }, at) => {
      const folded = known.get(word) ?? fold(word);
      known.set(word, folded);
      offsets[at] = text.length;
      if (folded) text += `${folded} `;
    });
    return { text, offsets };
  }
}
