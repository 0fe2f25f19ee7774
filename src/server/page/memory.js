// The panel that shows who holds what memory.

import { send } from "./api.js";
import { byId, make, write } from "./dom.js";
import { count, size } from "./format.js";
import { onJobs } from "./jobs.js";

/**
 * @typedef {{ name: string, model_bytes: number, cache_bytes: number, working_bytes: number, waiting: number, evictions: number }} Tenant
 * @typedef {{ device: string, cap_bytes: number, overhead_bytes: number, tenants: Tenant[] }} Device
 * @typedef {{ speech: { state: string, model: string, device: string | null }, devices: Device[] }} Budget
 */

/** @type {Record<string, string | undefined>} */
const STATES = {
  starting: "Model loading",
  ready: "Model ready",
  aside: "Model stepped aside",
  remote: "Workers transcribe",
  off: "Speech is off",
  unloaded: "Model unloaded",
};
/** @type {Record<string, string | undefined>} */
const NAMES = { speech: "Speech", semif: "SemIf" };

/** @param {Tenant} tenant */
const held = (tenant) => tenant.model_bytes + tenant.cache_bytes + tenant.working_bytes;

/** @param {Device} device */
const used = (device) => device.tenants.reduce((sum, tenant) => sum + held(tenant), device.overhead_bytes);

/** @param {Device} device */
const usage = (device) => `${size(used(device))} of ${size(device.cap_bytes)}`;

/** @param {Tenant} tenant */
function detail(tenant) {
  const parts = [
    tenant.model_bytes && `model ${size(tenant.model_bytes)}`,
    tenant.cache_bytes && `cache ${size(tenant.cache_bytes)}`,
    tenant.working_bytes && `working ${size(tenant.working_bytes)}`,
    tenant.waiting && `${tenant.waiting} waiting`,
    tenant.evictions && count(tenant.evictions, "eviction"),
  ];
  return parts.flatMap((part) => (part ? part.replaceAll(" ", "\u00a0") : [])).join(" · ");
}

/** @param {Device} device */
function describe(device) {
  const holders = device.tenants.map((tenant) => {
    return {
      kind: tenant.name,
      name: NAMES[tenant.name] ?? tenant.name,
      bytes: held(tenant),
      note: detail(tenant),
    };
  });
  holders.push({ kind: "overhead", name: "Overhead", bytes: device.overhead_bytes, note: "" });
  const meter = make("div", "meter");
  const list = make("ul");
  for (const { kind, name, bytes, note } of holders) {
    const part = meter.appendChild(make("i"));
    part.style.width = `${(100 * bytes) / Math.max(device.cap_bytes, used(device), 1)}%`;
    const line = make(
      "p",
      "",
      make("span", "", name),
      " ",
      make("span", "", bytes ? size(bytes) : "nothing"),
    );
    part.dataset.holder = list.appendChild(make("li", "", line, make("small", "", note))).dataset.holder =
      kind;
  }
  const head = make(
    "p",
    "",
    make("b", "", device.device.toUpperCase()),
    " ",
    make("span", "", usage(device)),
  );
  return make("div", "", head, meter, list);
}

let last = "";
let asking = false;

onJobs(async () => {
  if (asking) return;
  asking = true;
  /** @type {Budget | undefined} */
  const budget = await send("budget").catch(() => undefined);
  asking = false;
  // The list of jobs reports a server that is away.
  if (!budget || JSON.stringify(budget) === last) return;
  last = JSON.stringify(budget);
  const { speech, devices } = budget;
  const main = devices.find(({ device }) => device === speech.device) ?? devices.at(0);
  byId("memory").hidden = false;
  byId("memory").dataset.state = speech.state;
  write(byId("speech-state"), STATES[speech.state] ?? speech.state);
  write(byId("memory-total"), main ? usage(main) : "");
  byId("memory-devices").replaceChildren(...devices.map(describe), make("small", "", speech.model ?? ""));
});
