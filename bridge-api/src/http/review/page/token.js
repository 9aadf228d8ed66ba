// The caller's token, kept for as long as the tab is open.

// Several bridges may share an origin, each under its own prefix.
const KEY = `cms-bridge token for ${new URL(document.baseURI).pathname}`;

let token = withStorage((storage) => storage.getItem(KEY));

export function currentToken() {
  return token;
}

/** @param {string} typed */
export function keepToken(typed) {
  token = typed;
  withStorage((storage) => storage.setItem(KEY, typed));
}

export function forgetToken() {
  token = null;
  withStorage((storage) => storage.removeItem(KEY));
}

/**
 * Where the browser blocks storage, the token lasts until the next reload.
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
