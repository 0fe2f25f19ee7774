// Starts the page, and shows what its address names: #/jobs/ID, or the list alone.

import { byId, setIcon } from "./dom.js";
import { openJob } from "./job.js";
import { watchJobs } from "./jobs.js";
import "./keys.js";
import { focusLibrary, select } from "./library.js";
import "./memory.js";

function route() {
  const id = /^#\/jobs\/([\w-]+)$/.exec(location.hash)?.[1] ?? "";
  document.body.classList.toggle("open", Boolean(id));
  byId("job").hidden = !id;
  byId("welcome").hidden = Boolean(id);
  select(id);
  openJob(id);
  return id;
}

for (const element of document.querySelectorAll("[data-icon]")) {
  setIcon(element, element.getAttribute("data-icon") ?? "");
}
addEventListener("hashchange", () => (route() ? byId("title").focus() : focusLibrary()));
route();
watchJobs();
