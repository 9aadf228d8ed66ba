// Reads the patch that the bridge gives for a long text.

/**
 * One place in the text. Where a line is not there in full, it starts or ends with `CUT`.
 * @typedef {{ heading?: string, before: string, after: string }} Place
 */

export const CUT = "…";

/** The most that the bridge gives on each side of a change. With less, the text ends there. */
const CONTEXT = { words: 6, characters: 80 };

/**
 * @param {string} patch
 * @param {boolean} isWhole Whether it is from `get_change` with `step`, and not from a list.
 * @returns {Place[]}
 */
export function readPatch(patch, isWhole) {
  /** @type {{ heading: string, runs: { sign: string, text: string }[] }[]} */
  const places = [];
  for (const line of patch.split("\n")) {
    const runs = places.at(-1)?.runs;
    const last = runs?.at(-1);
    if (line.startsWith("@@")) places.push({ heading: line.replaceAll("@@", "").trim(), runs: [] });
    else if (last?.sign === line[0] && last) last.text += `\n${line.slice(1)}`;
    else if (line) runs?.push({ sign: line[0], text: line.slice(1) });
  }
  return places.map(({ heading, runs }) => {
    // An abridged run lacks its last line break. A word that ends in no space or ">" had one.
    if (!isWhole) for (const run of runs) if (!/[^\S\r\n]$|>$/.test(run.text)) run.text += "\n";
    const text = (/** @type {string} */ sign) => runs.find((run) => run.sign === sign)?.text ?? "";
    const [lead, tail] = [runs[0], runs.at(-1)].map((run) => (run?.sign === " " ? run.text : ""));
    const [start, end] = [opening(lead), closing(tail)];
    const skipped = start.length < lead.length ? 1 : 0;
    return {
      heading: heading.replace(/^line (\d+)/, (_, line) => `from line ${Number(line) + skipped}`),
      before: start + text("-") + end,
      after: start + text("+") + end,
    };
  });
}

/**
 * About how many characters of changes a list's diff leaves out.
 * @param {import("./shapes.js").Difference} difference
 */
export function hiddenLength({ patch = "" }) {
  const cuts = [...patch.matchAll(/\[… (\d+) more characters …\]/g)];
  const places = Number(patch.match(/^@@ and (\d+) more places/m)?.[1] ?? 0);
  return cuts.reduce((sum, [, count]) => sum + Number(count), places * 2 * CONTEXT.characters);
}

/** @param {string} context */
function isCut(context) {
  const words = context.match(/[^\s>]*[\s>]|[^\s>]+/g) ?? [];
  return words.length >= CONTEXT.words || context.length >= CONTEXT.characters;
}

/**
 * The text before a change, from the start of a line if it has one.
 * @param {string} lead
 */
function opening(lead) {
  if (!isCut(lead)) return lead;
  const fromLineStart = lead.includes("\n") ? lead.slice(lead.indexOf("\n") + 1) : "";
  return fromLineStart || CUT + lead;
}

/**
 * The text after a change, to the end of a line if it has one.
 * @param {string} tail
 */
function closing(tail) {
  if (!isCut(tail)) return tail;
  return tail.includes("\n") ? tail.slice(0, tail.lastIndexOf("\n") + 1) : tail + CUT;
}
