// Finds the lines and the words in which two short texts differ.

/** @typedef {{ text: string, differs: boolean }} Run */
/** @typedef {{ before: string[], after: string[], same: string[] }} Block Changed lines, then unchanged ones. */

const WORD_OR_SIGN =
  /[\p{L}\p{M}\p{N}]+|\p{Extended_Pictographic}(?:\p{M}|\p{Emoji_Modifier}|\u200d.)*|[^]/gu;
/** The comparison takes the product of both lengths in time and memory. */
const MOST_PAIRS = 1_000_000;

/**
 * @param {string[]} old
 * @param {string[]} fresh
 */
export function compareLines(old, fresh) {
  const [keptOld, keptFresh] = shared(old, fresh);
  /** @type {Block[]} */
  const blocks = [];
  for (let i = 0, j = 0; i < old.length || j < fresh.length;) {
    /** @type {Block} */
    const block = { before: [], after: [], same: [] };
    while (i < old.length && !keptOld.has(i)) block.before.push(old[i++]);
    while (j < fresh.length && !keptFresh.has(j)) block.after.push(fresh[j++]);
    for (; keptOld.has(i) && keptFresh.has(j); i++, j++) block.same.push(old[i]);
    blocks.push(block);
  }
  return blocks;
}

/**
 * @param {string} before
 * @param {string} after
 * @returns {[Run[], Run[]]} Each text, cut into what it shares with the other and what not.
 */
export function compareWords(before, after) {
  const [old, fresh] = [before.match(WORD_OR_SIGN) ?? [], after.match(WORD_OR_SIGN) ?? []];
  const [keptOld, keptFresh] = shared(old, fresh);
  return [runs(old, keptOld), runs(fresh, keptFresh)];
}

/**
 * The positions, in each list, of their longest common subsequence.
 * @param {string[]} old
 * @param {string[]} fresh
 */
function shared(old, fresh) {
  const [keptOld, keptFresh] = [new Set(), new Set()];
  if (old.length * fresh.length > MOST_PAIRS) return [keptOld, keptFresh];

  const width = fresh.length + 1;
  const lengths = new Uint16Array((old.length + 1) * width);
  const from = (/** @type {number} */ i, /** @type {number} */ j) => lengths[i * width + j];
  for (let i = old.length - 1; i >= 0; i--) {
    for (let j = fresh.length - 1; j >= 0; j--) {
      lengths[i * width + j] =
        old[i] === fresh[j] ? from(i + 1, j + 1) + 1 : Math.max(from(i + 1, j), from(i, j + 1));
    }
  }
  for (let i = 0, j = 0; i < old.length && j < fresh.length;) {
    if (old[i] === fresh[j]) {
      keptOld.add(i++);
      keptFresh.add(j++);
    } else if (from(i + 1, j) >= from(i, j + 1)) i++;
    else j++;
  }
  return [keptOld, keptFresh];
}

/**
 * @param {string[]} words
 * @param {Set<number>} kept
 */
function runs(words, kept) {
  /** @type {Run[]} */
  const found = [];
  words.forEach((word, position) => {
    const last = found.at(-1);
    // A shared space between two changed words would cut one mark in two.
    const isGap =
      word === " " &&
      last?.differs === true &&
      position + 1 < words.length &&
      !kept.has(position + 1);
    const differs = !kept.has(position) || isGap;
    if (last?.differs === differs) last.text += word;
    else found.push({ text: word, differs });
  });
  return found;
}
