// What the compiler catches in a client that is generated with ?types=Task.

import assert from "node:assert/strict";
import createClient from "openapi-fetch";
import { headers, url } from "./bridge.ts";
import type { components, paths } from "./generated/api.ts";

type Schemas = components["schemas"];

const client = createClient<paths>({ baseUrl: url, headers });
const parent = "/Root/Content/Team/Tasks";

const created = await client.POST("/types/Task/create_content", {
  body: { parent, name: "typed", fields: { TaskCompletion: 40, Status: "active" } },
});
assert(created.data, created.error?.detail);
const { id: contentId, fields } = created.data.item;
const completion: number | null | undefined = fields.TaskCompletion;
assert.equal(completion, 40);

// @ts-expect-error A misspelt field.
const misspelt: Schemas["TaskFields"] = { TaskCompletoin: 41 };
// @ts-expect-error A value that is no option.
const unknown: Schemas["TaskFields"] = { Status: "done" };
for (const fields of [misspelt, unknown]) {
  const edit = await client.POST("/types/Task/update_content", { body: { contentId, fields } });
  assert.equal(edit.error?.code, "invalid_arguments");
}
const inline = await client.POST("/types/Task/update_content", {
  // @ts-expect-error Also in a call.
  body: { contentId, fields: { TaskCompletoin: 41 } satisfies Schemas["TaskFields"] },
});
assert.equal(inline.error?.code, "invalid_arguments");

type Steps = Schemas["ApplyChangesArguments"]["steps"];
// @ts-expect-error A misspelt tool.
const wrong: Steps = [{ tool: "delete_contnet", arguments: { contentId } }];
const right: Steps = [{ tool: "delete_content", arguments: { contentId } }];
assert((await client.POST("/mcp/tools/apply_changes", { body: { steps: wrong } })).error);
assert((await client.POST("/mcp/tools/apply_changes", { body: { steps: right } })).data);
console.log("typed");
