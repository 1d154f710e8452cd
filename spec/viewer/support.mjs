// Runs pf2c and a browser, for the viewer's tests and its benchmark. VIEWER_BROWSER=firefox chooses Firefox.
// RUBY, CHROMIUM and FIREFOX name other programs to use.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";
import { gunzipSync } from "node:zlib";

import { chromium, firefox } from "playwright-core";

export const RUBY = process.env.RUBY ?? "ruby";
export const IS_FIREFOX = process.env.VIEWER_BROWSER === "firefox";
const PF2C = fileURLToPath(new URL("../../exe/pf2c", import.meta.url));

export function pf2c(...words) {
  return execFileSync(RUBY, [PF2C, ...words], { encoding: "utf8", maxBuffer: 1 << 28 });
}

/** The bytes of one of the payloads in a page. */
export function payloadIn(html, name) {
  const pieces = new RegExp(`<div id="data-${name}".*`).exec(html)[0].matchAll(/<data value="([^"]*)"/g);
  return gunzipSync(Buffer.concat([...pieces].map(([, text]) => Buffer.from(text, "base64"))));
}

/** Starts `pf2c serve`, and gives its URL, its process and a way to stop it. */
export async function serve(...words) {
  const server = spawn(RUBY, [PF2C, "serve", ...words], { stdio: ["pipe", "inherit", "pipe"] });
  const exited = once(server, "exit");
  let printed = "";
  const url = await new Promise((resolve, reject) => {
    server.stderr.on("data", (text) => {
      printed += text;
      const found = /serving on (\S+)\n/.exec(printed);
      if (found) resolve(found[1]);
    });
    exited.then(() => reject(new Error(printed)));
  });
  const stop = () => {
    server.stdin.end();
    server.kill("SIGTERM");
    return exited;
  };
  return { url, server, stop };
}

function findProgram(variable, ...names) {
  const onPath = process.env.PATH.split(delimiter).flatMap((directory) => names.map((name) => join(directory, name)));
  const path = process.env[variable] ?? onPath.find(existsSync);
  if (!path) throw new Error(`${names[0]} is not on PATH; install it, or name it in ${variable}`);
  return path;
}

/**
 * The channel drives an ordinary Firefox, over WebDriver BiDi. It cannot emulate media features: so a preference stops
 * the motion, and Playwright stays below 1.65, which asks for them in every context.
 */
export function launchBrowser() {
  if (!IS_FIREFOX) {
    return chromium.launch({ executablePath: findProgram("CHROMIUM", "chromium"), args: ["--disable-quic"] });
  }
  const executablePath = findProgram("FIREFOX", "firefox-esr", "firefox");
  return firefox.launch({ executablePath, channel: "moz-firefox", firefoxUserPrefs: { "ui.prefersReducedMotion": 1 } });
}

/** The point at a share of the timeline's width. */
export async function pointInTime(page, share) {
  const { x, y, width } = await page.locator("#range-clip").boundingBox();
  return [x + width * share, y + 8];
}
