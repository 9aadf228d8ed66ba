// A create, an edit, a stale edit and an undo, with the types that openapi-typescript generates.

import assert from "node:assert/strict";
import createClient from "openapi-fetch";
import { headers, url } from "./bridge.ts";
import type { components, paths } from "./generated/api.ts";

type Schemas = components["schemas"];

const client = createClient<paths>({ baseUrl: url, headers });

const created = await client.POST("/mcp/tools/create_content", {
  body: { parent: "/Root/Content", type: "Folder", name: "Typed", fields: { DisplayName: "Old" } },
});
assert(created.data, created.error?.detail);
const item: Schemas["Item"] = created.data.item;

const target = { contentId: item.path, expectedRevision: item.revision };
const edit = (DisplayName: string) =>
  client.POST("/mcp/tools/update_content", { body: { ...target, fields: { DisplayName } } });

const write: Schemas["Write"] | undefined = (await edit("New")).data;
assert(write?.changeId);
assert.deepEqual(write.diff, [{ field: "DisplayName", before: "Old", after: "New" }]);

const problem: Schemas["Problem"] | undefined = (await edit("Late")).error;
assert(problem?.code === "stale_revision");

const undone = await client.POST("/mcp/tools/undo_change", { body: { changeId: write.changeId } });
const result = undone.data?.results?.[0];
assert(result && "item" in result);
assert.equal(result.item.displayName, "Old");

// @ts-expect-error The types must be exact enough to catch what the bridge would refuse.
const wrong = await client.POST("/mcp/tools/list_children", { body: { limit: "many" } });
assert.equal(wrong.error?.code, "invalid_arguments");
console.log("undone");
