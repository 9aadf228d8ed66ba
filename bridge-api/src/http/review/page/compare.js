// Finds the lines and the words in which two texts differ.

/** @typedef {{ text: string, differs: boolean }} Run */
/** @typedef {{ before: string[], after: string[], same: string[] }} Block Changed lines, then unchanged ones. */

const WORD_OR_SIGN =
  /[\p{L}\p{M}\p{N}]+|\p{Extended_Pictographic}(?:\p{M}|\p{Emoji_Modifier}|\u200d.)*|[^]/gu;
/** The comparison takes the product of both lengths in time and memory. */
const MOST_PAIRS = 1_000_000;
const MOST_LINES_SKIPPED = 20;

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
 * Sets each line beside the one that it most likely replaces. Where one list is longer, its lines
 * that are least like the other's stand alone.
 * @param {string[]} old
 * @param {string[]} fresh
 * @returns {[string | undefined, string | undefined][]}
 */
export function pairLines(old, fresh) {
  if (old.length < fresh.length) return pairLines(fresh, old).map(([came, went]) => [went, came]);
  /** @type {[string | undefined, string | undefined][]} */
  const pairs = [];
  let next = 0;
  fresh.forEach((line, index) => {
    const spare = Math.min(old.length - next - (fresh.length - index), MOST_LINES_SKIPPED);
    const scores = spare > 0 ? likeness(line, old.slice(next, next + spare + 1)) : [0];
    const partner = next + scores.indexOf(Math.max(...scores));
    while (next < partner) pairs.push([old[next++], undefined]);
    pairs.push([old[next++], line]);
  });
  while (next < old.length) pairs.push([old[next++], undefined]);
  return pairs;
}

/**
 * For each of `others`, the share of words that it has in common with `line`.
 * @param {string} line
 * @param {string[]} others
 */
function likeness(line, others) {
  const own = new Set(line.match(WORD_OR_SIGN));
  return others.map((other) => {
    const words = [...new Set(other.match(WORD_OR_SIGN))];
    return words.filter((word) => own.has(word)).length / (words.length + own.size || 1);
  });
}

/**
 * What replaces what, as "old → new", in two texts that `compareWords` has cut.
 * @param {Run[]} went
 * @param {Run[]} came
 */
export function replacements(went, came) {
  const [old, fresh] = [went, came].map((all) =>
    all.filter((run) => run.differs).map((run) => run.text),
  );
  if (old.length === fresh.length) return old.map((text, index) => `${text} → ${fresh[index]}`);
  return [`${old.join(" … ") || "nothing"} → ${fresh.join(" … ") || "nothing"}`];
}

/**
 * The positions, in each list, of their longest common subsequence. Of very long lists, only the
 * ends that they share.
 * @param {string[]} old
 * @param {string[]} fresh
 */
function shared(old, fresh) {
  const [keptOld, keptFresh] = [new Set(), new Set()];
  let [start, oldEnd, freshEnd] = [0, old.length, fresh.length];
  for (; start < Math.min(oldEnd, freshEnd) && old[start] === fresh[start]; start++) {
    keptOld.add(start);
    keptFresh.add(start);
  }
  while (start < Math.min(oldEnd, freshEnd) && old[oldEnd - 1] === fresh[freshEnd - 1]) {
    keptOld.add(--oldEnd);
    keptFresh.add(--freshEnd);
  }
  if ((oldEnd - start) * (freshEnd - start) > MOST_PAIRS) return [keptOld, keptFresh];

  const width = freshEnd - start + 1;
  const lengths = new Uint16Array((oldEnd - start + 1) * width);
  const cell = (/** @type {number} */ i, /** @type {number} */ j) =>
    (i - start) * width + j - start;
  const from = (/** @type {number} */ i, /** @type {number} */ j) => lengths[cell(i, j)];
  for (let i = oldEnd - 1; i >= start; i--) {
    for (let j = freshEnd - 1; j >= start; j--) {
      lengths[cell(i, j)] =
        old[i] === fresh[j] ? from(i + 1, j + 1) + 1 : Math.max(from(i + 1, j), from(i, j + 1));
    }
  }
  for (let i = start, j = start; i < oldEnd && j < freshEnd;) {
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
