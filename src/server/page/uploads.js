// Choosing, dropping and sending files. They go one at a time, which keeps their order and leaves
// connections for the list and the audio.

import { Failure, JOBS, send } from "./api.js";
import { byId, iconButton, make, sleep, typed, write } from "./dom.js";
import { percent, size } from "./format.js";
import { refresh } from "./jobs.js";
import { announce, complain } from "./messages.js";
import { chosenOptions } from "./options.js";
import { signIn } from "./session.js";

const input = typed("files", HTMLInputElement);
/** Those not yet sent. The first is being sent. @type {Upload[]} */
const queue = [];

class Upload {
  state = make("span", "line");
  bar = make("progress");
  request = new XMLHttpRequest();
  cancelled = false;
  /** As they were when the file was chosen, or sent again. */
  options = chosenOptions();

  /**
   * @param {File} file
   * @param {boolean} alone Whether it was the only file chosen.
   */
  constructor(file, alone) {
    this.file = file;
    this.alone = alone;
    this.again = iconButton("again", `Upload ${file.name} again`, () => {
      byId("add").focus();
      this.options = chosenOptions();
      this.enqueue();
    });
    const remove = iconButton("close", `Remove ${file.name}`, () => this.cancel());
    this.bar.setAttribute("aria-label", `Upload of ${file.name}`);
    const text = make("div", "", make("bdi", "name", file.name), this.state, this.bar);
    this.item = byId("uploads").appendChild(make("li", "", text, this.again, remove));
    this.request.upload.addEventListener("progress", ({ loaded, total }) => {
      this.bar.value = loaded / total || 0;
      write(this.state, `Uploading ${percent(this.bar.value)} of ${size(file.size)}`);
    });
  }

  enqueue() {
    this.show("Waiting to upload", false);
    if (queue.push(this) === 1) drain();
  }

  /**
   * @param {string} text
   * @param {boolean} failed
   */
  show(text, failed) {
    write(this.state, text);
    this.bar.value = 0;
    this.bar.hidden = failed;
    this.again.hidden = !failed;
    this.item.classList.toggle("failed", failed);
  }

  cancel() {
    this.cancelled = true;
    this.request.abort();
    this.item.remove();
    byId("add").focus();
  }

  /** @returns {Promise<number>} The reply's status, or 0 without one. */
  post() {
    const form = new FormData();
    form.append("title", [...this.file.name].slice(0, 255).join(""));
    for (const [name, value] of Object.entries(this.options)) form.append(name, value);
    form.append("audio", this.file);
    return new Promise((resolve) => {
      this.request.onloadend = () => resolve(this.request.status);
      this.request.open("POST", `${JOBS}/submit`);
      this.request.send(form);
    });
  }

  async run() {
    while (!this.cancelled) {
      const status = await this.post();
      if (status === 200) return this.succeed();
      if (status === 401) await signIn();
      else if (status === 429) await this.waitForRoom();
      else if (!this.cancelled) return this.fail(status);
    }
  }

  async waitForRoom() {
    announce("The server's queue is full. The upload will be tried again.");
    const seconds = Number(this.request.getResponseHeader("Retry-After")) || 10;
    for (let left = Math.ceil(seconds); left > 0 && !this.cancelled; left--) {
      this.show(`The server's queue is full. Trying again in ${left} s.`, false);
      await sleep(1000);
    }
  }

  async succeed() {
    await refresh();
    this.item.remove();
    announce(`${this.file.name} is uploaded.`);
    if (this.alone && byId("job").hidden)
      location.hash = `#/jobs/${JSON.parse(this.request.responseText).id}`;
  }

  /** @param {number} status */
  async fail(status) {
    let text = new Failure(status, this.request.responseText).message;
    if (status === 413) text = `Too large (${size(this.file.size)}). ${text}`;
    if (status === 0) text = await this.whyBroken(text);
    this.show(text, true);
    // On a phone, an open recording hides the list.
    (this.item.offsetParent ? announce : complain)(`${this.file.name} was not uploaded. ${text}`);
  }

  /**
   * A browser gives no reason for a broken upload, and drops a refusal that arrives while it is still sending.
   * @param {string} otherwise
   */
  async whyBroken(otherwise) {
    const works = (/** @type {Promise<unknown>} */ attempt) =>
      attempt.then(
        () => true,
        () => false,
      );
    if (!(await works(this.file.slice(0, 1).arrayBuffer())))
      return "The file cannot be read. It may have been moved or changed.";
    if (!(await works(send("health")))) return otherwise;
    return `The server broke off the upload. Its queue may be full, or ${size(this.file.size)} may be over its limit.`;
  }
}

async function drain() {
  for (; queue.length; queue.shift()) await queue[0].run().catch(reportError);
}

/** @param {File[]} files */
function add(files) {
  for (const file of files) new Upload(file, files.length === 1).enqueue();
}

export const chooseFiles = () => input.click();

byId("add").addEventListener("click", chooseFiles);
byId("choose").addEventListener("click", chooseFiles);
input.addEventListener("change", () => {
  add([...(input.files ?? [])]);
  input.value = "";
});

// Entering a child comes before leaving its parent, so the depth is 0 only outside the window.
let depth = 0;
for (const type of /** @type {const} */ (["dragenter", "dragover", "dragleave", "drop"])) {
  addEventListener(type, (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    depth = { dragenter: depth + 1, dragover: depth, dragleave: Math.max(0, depth - 1), drop: 0 }[type];
    byId("dropping").hidden = !depth;
    if (type !== "drop") return;
    const items = [...event.dataTransfer.items];
    const files = items.filter((item) => !item.webkitGetAsEntry()?.isDirectory);
    if (files.length < items.length)
      complain("A folder cannot be uploaded. Open it and drop the recordings.");
    add(files.flatMap((item) => item.getAsFile() ?? []));
  });
}

addEventListener("beforeunload", (event) => {
  if (queue.some((upload) => !upload.cancelled)) event.preventDefault();
});
