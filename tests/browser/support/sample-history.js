// A morning's work on the sample content, by three callers. Its last change is a proposal.

import { OTHER_TASK, TEAM, callers } from "./bridge.js";

export const SAMPLE_SETTINGS = {
  callers: callers({ assistant: "editor", "nightly-sync": "editor", operations: "admin" }),
};

export async function writeSampleHistory(bridge) {
  const archive = { contentId: `${TEAM}/Tasks/load-test`, target: `${TEAM}/Archive` };
  await bridge.call("move_content", archive, "nightly-sync");

  const mistake = await bridge.call(
    "delete_content",
    { contentId: `${TEAM}/Memos/kickoff` },
    "assistant",
  );
  await bridge.call("undo_change", { changeId: mistake.changeId }, "operations");

  const prices = {
    path: `${TEAM}/Docs/pricing.csv`,
    edits: [{ find: "25,100,49", replace: "25,200,59" }],
  };
  await bridge.call("write_file", prices, "nightly-sync");

  const Description =
    "<p>Show the three plans from <em>pricing.csv</em>. The yearly discount is 15%.</p>";
  await bridge.edit(
    OTHER_TASK,
    { Description, Status: "active", DueDate: "2027-02-12" },
    "assistant",
  );

  const renamed = [
    "Tasks/launch-checklist",
    "Tasks/release-notes",
    "Tasks/onboarding-emails",
    "Tasks/retrospective",
    "Memos/beta-feedback",
    "Memos/kickoff",
  ];
  const edits = [{ field: "Description", find: "Nimbus", replace: "Cirrus", all: true }];
  const steps = [
    ...renamed.map((path) => ({ contentId: `${TEAM}/${path}`, edits })),
    { contentId: `${TEAM}/Tasks/security-review`, fields: { Priority: "Not urgent" } },
  ].map((input) => ({ tool: "update_content", arguments: input }));
  const note = "Nimbus is now called Cirrus, as the memo on the product name decided.";
  await bridge.call("apply_changes", { steps, note, propose: true }, "assistant");
}
