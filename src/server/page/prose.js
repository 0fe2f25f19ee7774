// The text of a transcript. All of it is in the page, for screen readers, copying and the browser's own
// search, but a paragraph gets an element for each word only when it comes near the screen.

import { make } from "./dom.js";
import { clock, percent, spokenTime } from "./format.js";
import { DOUBT, rank } from "./transcript.js";

/** @import { Span } from "./api.js" */
/** @import { Run, Transcript } from "./transcript.js" */

export class Prose {
  /** @type {(Run & { element: HTMLElement, spans?: HTMLElement[] })[]} */
  #paragraphs = [];
  /** @type {Map<Span, HTMLElement>} */
  #gaps = new Map();
  /** The time that a click on an element goes to. @type {WeakMap<EventTarget, number>} */
  #times = new WeakMap();
  /** The paragraphs near the screen, by index. @type {Set<number>} */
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
    /** @type {Map<Element, number>} */
    const indices = new Map();
    this.#observer = new IntersectionObserver(
      (entries) => {
        for (const { target, isIntersecting } of entries) {
          const index = indices.get(target) ?? 0;
          if (isIntersecting) this.#approach(index);
          else this.#near.delete(index);
        }
      },
      { root: scroller, rootMargin: "100% 0px" },
    );
    const article = make("div", "prose");
    for (const block of transcript.blocks) {
      if ("from" in block) {
        const element = make("p", "", transcript.text(block));
        element.lang = block.language ?? transcript.language;
        const { speaker } = transcript.words[block.from];
        const content = speaker ? make("div", "", make("bdi", "speaker", speaker), element) : element;
        const row = article.appendChild(this.#row(transcript.starts[block.from], content));
        row.style.setProperty("--words", `${block.to - block.from}`);
        indices.set(row, this.#paragraphs.push({ ...block, element }) - 1);
        this.#observer.observe(row);
      } else {
        const element = make(
          "p",
          "gap",
          `${spokenTime(Math.max(1, Math.round(block.end - block.start)))} of speech not transcribed`,
        );
        this.#gaps.set(block, element);
        this.#times.set(element, block.start);
        article.append(this.#row(block.start, element));
      }
    }
    if (!transcript.blocks.length)
      article.append(make("p", "silence", "No speech was found in this recording."));
    scroller.replaceChildren(article);
    this.firstWords = this.#paragraphs.map(({ from }) => from);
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

  /** @param {number} index */
  #approach(index) {
    const paragraph = this.#paragraphs[index];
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
    this.#near.add(index);
    return paragraph.spans;
  }

  /** @param {number} word */
  wordElement(word) {
    const index = rank(this.firstWords, word) - 1;
    if (index < 0) return undefined;
    return (this.#paragraphs[index].spans ?? this.#approach(index))[word - this.firstWords[index]];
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
    for (const index of this.#near) this.#approach(index);
  }

  close() {
    this.#observer.disconnect();
  }
}
