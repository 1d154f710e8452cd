// Loads the profile, and follows it while its program runs.

import { App, applyTheme } from "./app.js";
import { Comparison } from "./comparison.js";
import { part } from "./dom.js";
import { openFeed } from "./feed.js";
import { Profile } from "./profile.js";
import { readState } from "./state.js";

const POLL_MS = 500;
/** A large profile is asked for less often, so that following it takes a small share of the program's machine. */
const REST_PER_WORK = 4;

/** @param {string} text @param {boolean} running */
function showProgress(text, running) {
  Object.assign(part("live"), { hidden: false, textContent: text, className: running ? "running" : "" });
}

async function follow() {
  const feed = openFeed();
  /** @type {App | undefined} */
  let app;
  /** @type {Profile | null} */
  let base = null;
  for (;;) {
    const began = performance.now();
    const { progress, data } = await feed.poll();
    if (data) {
      const profile = new Profile(data.profile);
      base ??= data.base && new Profile(data.base);
      const comparison = base && data.diff && new Comparison(base, profile, data.diff);
      if (app) app.show(profile, comparison);
      else app = new App(profile, comparison, feed);
    }
    if (progress === "saved") return;
    // Following goes on after the end, since a daemon may outlive the command.
    showProgress(progress === "running" ? "Live" : "Ended", progress === "running");
    const rest = Math.max(POLL_MS, (performance.now() - began) * REST_PER_WORK);
    await new Promise((resolve) => setTimeout(resolve, rest));
    while (document.hidden)
      await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
  }
}

applyTheme(readState(location.hash).theme);
try {
  await follow();
} catch (error) {
  const cause = error instanceof Error ? error.message : String(error);
  if (part("live").hidden) {
    Object.assign(part("message"), { hidden: false, textContent: `This profile cannot be shown: ${cause}` });
    part("app").hidden = true;
    console.error(error);
  } else {
    showProgress("Disconnected", false);
    part("live").title = cause;
  }
}
