// The bridge under test, as conftest.py describes it.

interface Bridge {
  url: string;
  token: string;
  binary: string;
  settings: Record<string, string>;
}

const bridge: Bridge = JSON.parse(process.env.BRIDGE ?? "");

export const { url } = bridge;
export const headers = { Authorization: `Bearer ${bridge.token}` };
export const stdio = { command: bridge.binary, args: ["stdio"], env: bridge.settings };
