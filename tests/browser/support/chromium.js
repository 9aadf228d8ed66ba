// Starts the machine's own Chromium.

import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";

export const DESKTOP = {
  viewport: { width: 1100, height: 900 },
  locale: "en-GB",
  timezoneId: "UTC",
};
export const PHONE = {
  ...DESKTOP,
  viewport: { width: 320, height: 640 },
  isMobile: true,
  hasTouch: true,
};

export function launchChromium() {
  const onPath = process.env.PATH.split(delimiter).map((folder) => join(folder, "chromium"));
  const executablePath = process.env.CHROMIUM ?? onPath.find(existsSync);
  if (!executablePath)
    throw new Error("There is no chromium on PATH. Install it, or set CHROMIUM to its path.");
  // No name resolves, so neither a page nor Chromium itself gets off this machine.
  const args = [
    "--disable-gpu",
    "--disable-quic",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
  ];
  return chromium.launch({ executablePath, args });
}
