// What the bridge answers, as far as the page reads it.

export type Status =
  | "proposed"
  | "pending"
  | "applied"
  | "undone"
  | "rolled_back"
  | "partial"
  | "unknown"
  | "cancelled"
  | "rejected"
  | "expired";

export type Action =
  "create" | "copy" | "update" | "move" | "delete" | "restore" | "change_state" | "set_permissions";

export interface ServerInfo {
  backend: string;
  caller: string;
  role: string;
  roots: string[];
  readOnly: boolean;
  writes: "direct" | "propose" | "confirm";
  approver: boolean;
}

export interface Field {
  name: string;
  kind: string;
  options?: { value: string; text: string }[];
}

export interface Difference {
  field: string;
  before?: unknown;
  after?: unknown;
  patch?: string;
  shortened?: boolean;
  places?: number;
  extracted?: boolean;
}

export interface ChangeLink {
  changeId: string;
  caller: string;
}

export interface ItemError {
  path: string;
  detail: string;
  step?: number;
  laterChange?: ChangeLink;
}

export interface Skipped {
  path: string;
  reason: string;
}

export interface Counts {
  matched: number;
  changed: number;
  unchanged: number;
  failed: number;
  skipped: number;
  remaining?: number;
  unknown?: number;
  undone?: number;
}

export interface Step {
  step: number;
  action: Action;
  contentId: number;
  path: string;
  type: string;
  displayName?: string;
  diff: Difference[];
  outcome: string;
  visibleToReaders?: boolean;
  error?: ItemError;
  whyNotUndoable?: string;
  undoneBy?: ChangeLink;
  leftToDo?: string;
  versionBetween?: string;
}

export interface Change {
  changeId: string;
  caller: string;
  tool: string;
  at: string;
  status: Status;
  /** Only the first few. Those that a filter asked about come first. */
  steps: [Step, ...Step[]];
  stepCount: number;
  /** Only a set write has them. */
  counts?: Counts;
  undoable: boolean;
  whyNotUndoable?: string;
  undoes?: string;
  undoneBy?: ChangeLink;
  note?: string;
  decidedBy?: string;
  cancelledBy?: string;
}

export interface ChangeQuery {
  caller?: string;
  contentId?: string;
  under?: string;
  changeId?: string;
  status?: string;
  action?: string;
  since?: string;
  until?: string;
  cursor?: string;
  limit?: number;
}

export interface ChangePage {
  items: Change[];
  total: number;
  nextCursor?: string;
}

export interface Edit {
  group: number;
  edit: string;
  count: number;
}

export interface Summary {
  changeId?: string;
  status: Status;
  planHash?: string;
  undoable: boolean;
  whyNotUndoable?: string;
  counts: Counts;
  edits: Edit[];
  errors: ItemError[];
  skipped: Skipped[];
  comment?: string;
}

export interface ReportQuery {
  changeId: string;
  step?: number;
  group?: number;
  list?: "errors" | "skipped";
  cursor?: string;
  limit?: number;
}

export interface Contents {
  /** Absent if they are too many to count. */
  count?: number;
  paths: string[];
}

export interface Report extends Summary {
  stepCount: number;
  steps: Step[];
  expiresAt?: string;
  contents?: Contents;
  unpublished?: Difference[];
  nextCursor?: string;
}

export interface Write {
  item: { path: string; type: string; displayName?: string };
  diff: Difference[];
  leftToDo?: string;
}

export interface BatchResult {
  changeId?: string;
  status?: Status;
  results: (Write | { error: { detail: string } })[];
  undoable: boolean;
  skipped?: Skipped[];
}
