// The text of a transcript. All of it is in the page, for screen readers, copying and the browser's own
// search, but a paragraph gets an element for each word only when it comes near the screen.

import { colour, make, write } from "./dom.js";
import { clock, percent, spokenTime } from "./format.js";
import { DOUBT, firstWhere, rank } from "./transcript.js";

/** @import { Span } from "./api.js" */
/** @import { Paragraph, Run, Transcript } from "./transcript.js" */
/** @typedef {Run & { row: HTMLElement, element: HTMLElement, heading?: HTMLElement, spans?: HTMLElement[] }} Shown */

export class Prose {
  /** @type {Shown[]} */
  #paragraphs = [];
  /** The paragraph in each row. @type {WeakMap<Element, Shown>} */
  #inRow = new WeakMap();
  #article = make("div", "prose");
  /** The index of each paragraph's first word. @type {number[]} */
  firstWords = [];
  /** @type {Map<Span, HTMLElement>} */
  #gaps = new Map();
  /** The time that a click on an element goes to. @type {WeakMap<EventTarget, number>} */
  #times = new WeakMap();
  /** The paragraphs near the screen. @type {Set<Shown>} */
  #near = new Set();
  /** For each word: 1 if it is in a match, 2 if it is in the chosen one. */
  #hits;
  #transcript;
  #observer;

  /**
   * @param {HTMLElement} scroller
   * @param {Transcript} transcript
   */
  constructor(scroller, transcript) {
    this.#transcript = transcript;
    this.#hits = new Uint8Array(transcript.words.length);
    this.#observer = new IntersectionObserver(
      (entries) => {
        for (const { target, isIntersecting } of entries) {
          const paragraph = this.#inRow.get(target);
          if (paragraph && isIntersecting) this.#approach(paragraph);
          else if (paragraph) this.#near.delete(paragraph);
        }
      },
      { root: scroller, rootMargin: "100% 0px" },
    );
    scroller.replaceChildren(this.#article);
  }

  /** Shows the transcript's blocks. A paragraph that has the same words as before stays, and so does the reader's place. */
  arrange() {
    const { blocks } = this.#transcript;
    const earlier = new Map(this.#paragraphs.map((paragraph) => [paragraph.from, paragraph]));
    this.#paragraphs = [];
    const rows = blocks.map((block) => {
      if (!("from" in block)) return this.#gaps.get(block)?.parentElement ?? this.#gap(block);
      const same = earlier.get(block.from);
      const paragraph = same?.to === block.to ? same : this.#paragraph(block);
      if (paragraph === same) earlier.delete(block.from);
      this.#paragraphs.push(paragraph);
      this.#head(paragraph);
      return paragraph.row;
    });
    for (const paragraph of earlier.values()) {
      this.#observer.unobserve(paragraph.row);
      this.#near.delete(paragraph);
      paragraph.row.remove();
    }
    let next = this.#article.firstElementChild;
    for (const row of rows) {
      if (row === next) next = next.nextElementSibling;
      else this.#article.insertBefore(row, next);
    }
    if (!blocks.length)
      this.#article.replaceChildren(make("p", "silence", "No speech was found in this recording."));
    this.firstWords = this.#paragraphs.map(({ from }) => from);
  }

  /** @param {Paragraph} block */
  #paragraph({ from, to, language }) {
    const element = make("p", "", this.#transcript.text({ from, to }));
    element.lang = language ?? this.#transcript.language;
    const row = this.#row(this.#transcript.starts[from], make("div", "", element));
    row.style.setProperty("--words", `${to - from}`);
    /** @type {Shown} */
    const paragraph = { from, to, row, element };
    this.#inRow.set(row, paragraph);
    this.#observer.observe(row);
    return paragraph;
  }

  /**
   * Puts its speaker's name over a paragraph.
   * @param {Shown} paragraph
   */
  #head(paragraph) {
    const speaker = this.#transcript.speakers[paragraph.from];
    const body = paragraph.element.parentElement;
    if (!body || !(speaker || paragraph.heading)) return;
    if (!paragraph.heading) {
      const heading = Object.assign(make("button", "speaker"), { tabIndex: -1, dir: "auto" });
      heading.title = "Give this paragraph to another speaker, or rename";
      body.prepend((paragraph.heading = heading));
    }
    body.classList.toggle("said", Boolean(speaker));
    paragraph.heading.hidden = !speaker;
    write(paragraph.heading, speaker?.name ?? "");
    if (speaker) colour(body, speaker);
  }

  /** @param {Span} gap */
  #gap(gap) {
    const length = spokenTime(Math.max(1, Math.round(gap.end - gap.start)));
    const element = make("p", "gap", `${length} of speech not transcribed`);
    this.#gaps.set(gap, element);
    this.#times.set(element, gap.start);
    return this.#row(gap.start, element);
  }

  /**
   * @param {number} time
   * @param {HTMLElement} content
   */
  #row(time, content) {
    const stamp = make("button", "stamp", clock(time));
    stamp.tabIndex = -1;
    stamp.setAttribute("aria-label", `Play from ${clock(time)}`);
    this.#times.set(stamp, time);
    return make("div", "row", stamp, content);
  }

  /** @param {Shown} paragraph */
  #approach(paragraph) {
    const { from, to, element } = paragraph;
    if (!paragraph.spans) {
      paragraph.spans = this.#transcript.words.slice(from, to).map(({ word, score }, at) => {
        const span = make("span", score < DOUBT ? "doubt" : "", word);
        if (score < DOUBT) span.title = `Doubtful: ${percent(score)} confidence`;
        this.#times.set(span, this.#transcript.starts[from + at]);
        return span;
      });
      element.replaceChildren(...paragraph.spans.flatMap((span) => [span, " "]));
    }
    paragraph.spans.forEach((span, at) => {
      span.classList.toggle("hit", this.#hits[from + at] > 0);
      span.classList.toggle("chosen", this.#hits[from + at] > 1);
    });
    this.#near.add(paragraph);
    return paragraph.spans;
  }

  /** @param {number} word */
  paragraphOf(word) {
    return /** @type {Shown | undefined} */ (this.#paragraphs[rank(this.firstWords, word) - 1]);
  }

  /** @param {number} word */
  wordElement(word) {
    const paragraph = this.paragraphOf(word);
    return paragraph && (paragraph.spans ?? this.#approach(paragraph))[word - paragraph.from];
  }

  /**
   * The paragraph whose speaker's name this is.
   * @param {EventTarget | null} target
   */
  headedBy(target) {
    const row = target instanceof Element && target.closest(".speaker")?.closest(".row");
    return row ? this.#inRow.get(row) : undefined;
  }

  /**
   * The words of which a selection has at least a letter.
   * @param {Range} range
   * @returns {Run | undefined}
   */
  wordsIn(range) {
    const { words } = this.#transcript;
    const side = (/** @type {number} */ at, /** @type {number} */ offset) => {
      const text = this.wordElement(at)?.firstChild;
      return text ? range.comparePoint(text, offset) : 0;
    };
    const from = firstWhere(words.length, (at) => side(at, words[at].word.length - 1) >= 0);
    const to = firstWhere(words.length, (at) => side(at, 1) > 0);
    return from < to ? { from, to } : undefined;
  }

  /**
   * The gap or the word that is heard at `time`.
   * @param {number} time
   */
  elementAt(time) {
    const gap = this.#transcript.gapAt(time);
    return gap ? this.#gaps.get(gap) : this.wordElement(this.#transcript.wordAt(time));
  }

  /** @param {EventTarget | null} target */
  timeOf(target) {
    return target ? this.#times.get(target) : undefined;
  }

  /**
   * @param {Run[]} matches
   * @param {Run | undefined} chosen
   */
  mark(matches, chosen) {
    this.#hits.fill(0);
    for (const match of matches) this.#hits.fill(match === chosen ? 2 : 1, match.from, match.to);
    for (const paragraph of this.#near) this.#approach(paragraph);
  }

  close() {
    this.#observer.disconnect();
  }
}
