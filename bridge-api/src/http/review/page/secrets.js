// The caller's token and the review key, kept for as long as the tab is open.

/** What the bridge allows in either. Much else, no header could carry. */
export const SENDABLE = /^[!-~]+$/;

export const token = secret("token");
export const reviewKey = secret("review key");
/** What the page must remember while the browser is at the issuer. */
export const signInUnderWay = secret("sign-in");

/** Takes the key out of the link that `serve` prints, so that no bookmark or copied link has it. */
export function takeKeyFromAddress() {
  const key = new URLSearchParams(location.hash.slice(1)).get("key");
  if (key === null) return;
  if (SENDABLE.test(key)) reviewKey.set(key);
  history.replaceState(null, "", location.pathname + location.search);
}

/** @param {string} name */
function secret(name) {
  // Several bridges may share an origin, each under its own prefix.
  const entry = `cms-bridge ${name} for ${new URL(document.baseURI).pathname}`;
  let value = withStorage((storage) => storage.getItem(entry));
  return {
    get: () => value,
    /** @param {string} typed */
    set(typed) {
      value = typed;
      withStorage((storage) => storage.setItem(entry, typed));
    },
    forget() {
      value = null;
      withStorage((storage) => storage.removeItem(entry));
    },
  };
}

/**
 * Where the browser blocks storage, a secret lasts until the next reload.
 * @template T
 * @param {(storage: Storage) => T} use
 */
function withStorage(use) {
  try {
    return use(sessionStorage);
  } catch {
    return null;
  }
}
