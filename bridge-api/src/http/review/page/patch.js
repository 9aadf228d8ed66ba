// Reads the patch that the bridge gives for a long text.

/**
 * One place in the text, in whole lines as far as the patch holds them.
 * @typedef {{ heading: string, before: string[], after: string[] }} Place
 */

/**
 * @param {string} patch
 * @returns {Place[]}
 */
export function readPatch(patch) {
  /** @type {{ heading: string, lines: string[] }[]} */
  const places = [];
  for (const line of patch.split("\n")) {
    if (line.startsWith("@@"))
      places.push({ heading: line.replaceAll("@@", "").trim(), lines: [] });
    else if (line) places.at(-1)?.lines.push(line);
  }
  return places.map(({ heading, lines }) => ({
    heading: heading.replace(/^line/, "from line"),
    before: side(lines, "+"),
    after: side(lines, "-"),
  }));
}

/**
 * The patch compares words, so it breaks a line of the text wherever the sign changes. A word ends
 * in a space or a `>`: where a piece does too, its line goes on in the next piece.
 * @param {string[]} lines
 * @param {"+" | "-"} otherSign
 */
function side(lines, otherSign) {
  /** @type {string[]} */
  const joined = [];
  let goesOn = false;
  lines.forEach((line, position) => {
    if (line[0] === otherSign) return;
    const text = line.slice(1);
    joined.push(goesOn ? joined.pop() + text : text);
    goesOn = lines[position + 1]?.[0] !== line[0] && /[^\S\r]$|>$/.test(text);
  });
  return joined;
}
