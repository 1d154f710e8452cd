// Loads the profile, and follows it while its program runs.

import { App, applyTheme } from "./app.js";
import { part } from "./dom.js";
import { openFeed } from "./feed.js";
import { Following } from "./following.js";
import { readState } from "./state.js";

const feed = openFeed();
/** @type {App | undefined} */
let app;

/** @param {import("./following.js").Loaded} loaded */
async function show(loaded) {
  if (app) return app.show(loaded);
  app = new App(loaded, feed);
  // The answers wait for the first paint.
  await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
}

/** @param {import("./standing.js").Standing} standing */
function tell({ kind, label, detail }) {
  if (!app) part("message").textContent = detail;
  Object.assign(part("live"), { hidden: !label, textContent: label, className: kind });
  Object.assign(part("standing"), { hidden: !detail, textContent: detail, className: kind });
}

applyTheme(readState(location.hash).theme);
try {
  await new Following(feed, { show, tell }).run();
} catch (error) {
  const cause = error instanceof Error ? error.message : String(error);
  Object.assign(part("message"), { hidden: false, textContent: `This profile cannot be shown: ${cause}` });
  part("app").hidden = true;
  console.error(error);
}
