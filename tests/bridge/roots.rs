//! A seeded property: whatever a caller sends, content outside its roots changes no answer.
//!
//! Each read is made twice, before and after the outside has been filled with items that match as
//! well as those inside do. So a leak shows in a total, or in the kind of an error, as in a hit.

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use serde_json::{Value, json};

use crate::support::{Api, Backend, Setup, text};

on_both_backends!(nothing_outside_the_roots_shows_in_hits_or_totals);

const SEED: u64 = 20_270_104;
const CASES: usize = 600;

#[rustfmt::skip]
const PATH_PIECES: &[&str] = &[
    "/..", "/.", "/", "/%2E%2E", "%2F..", "\\..", "/Tasks", "/Tasks2", "2", "/needle", "')/..", "('needle')",
    "/Children", "?query=needle", "#", " ", "/\u{ff0e}\u{ff0e}", "/..;", "*", "\0",
];
#[rustfmt::skip]
const QUERY_PIECES: &[&str] = &[
    "needle", "Name:needle", "TypeIs:Task", "Name:*", "Id:>0", "InTree:/Root", "InFolder:\"OUTSIDE\"", "Path:\"OUTSIDE/needle\"",
    " ", " ", " ", " OR ", " AND ", " NOT ", " +", " -", "(", ")", ") ", ") OR (", "\"", "'", "\\", "*", "?",
    " //", "/*", "*/", "\n", "{{", "}}", "Id:{{Name:needle}}", "ParentId:{{Name:Tasks2}}", "@@CurrentUser@@",
    " .AUTOFILTERS:OFF", " .TOP:1", " .SKIP:1", " .COUNTONLY", "&query=", "%29", "' or 1=1 --",
];

struct Cases {
    random: StdRng,
    workspace: String,
    first_id: u64,
}

impl Cases {
    fn pick(&mut self, choices: &[&str]) -> String {
        (*choices.choose(&mut self.random).unwrap()).to_owned()
    }

    fn pieces(&mut self, pieces: &[&str], count: std::ops::Range<usize>) -> String {
        (0..self.random.random_range(count)).map(|_| self.pick(pieces)).collect()
    }

    fn place(&mut self) -> String {
        let (root, workspace) = (format!("{}/Tasks", self.workspace), self.workspace.clone());
        match self.random.random_range(0..6) {
            0 | 1 => (self.first_id + self.random.random_range(0..12)).to_string(),
            2 => self.pick(&[&workspace, "/Root", "/Root/Trash"]) + &self.pieces(PATH_PIECES, 0..3),
            3 => root.to_uppercase() + &self.pieces(PATH_PIECES, 0..3),
            _ => root + &self.pieces(PATH_PIECES, 0..4),
        }
    }

    fn words(&mut self) -> String {
        self.pieces(QUERY_PIECES, 1..5).replace("OUTSIDE", &format!("{}/Tasks2", self.workspace))
    }

    fn next(&mut self) -> (&'static str, Value) {
        match self.random.random_range(0..10) {
            0 => ("get_content", json!({"contentId": self.place()})),
            1 => ("list_children", json!({"contentId": self.place()})),
            2 => ("search_content", json!({"under": self.place()})),
            3 => ("find_text", json!({"under": self.place(), "find": "needle"})),
            4 => ("search_content", json!({"text": self.words()})),
            5 | 6 => {
                let field =
                    self.pick(&["Name", "DisplayName", "Description", "Path", "Id", "ParentId"]);
                let op = self.pick(&["eq", "ne", "ne", "gt", "lte", "contains", "starts_with"]);
                let value = if self.random.random() { self.words() } else { self.place() };
                ("search_content", json!({"where": [{"field": field, "op": op, "value": value}]}))
            }
            _ => ("search_content", json!({"query": self.words()})),
        }
    }
}

/// What a caller learns from each call: the paths and the total, or the error.
async fn learn(caller: &Api, cases: &[(&str, Value)]) -> Vec<Result<(Vec<String>, Value), Value>> {
    let mut learnt = Vec::new();
    for (tool, arguments) in cases {
        learnt.push(caller.call(tool, arguments.clone()).await.map(|result| {
            let listed = result["items"].as_array().or(result["matches"].as_array());
            let items = listed.map_or(std::slice::from_ref(&result), Vec::as_slice);
            let mut paths: Vec<_> =
                items.iter().map(|item| text(&item["path"]).to_owned()).collect();
            paths.sort();
            (paths, result["total"].clone())
        }));
    }
    learnt
}

async fn nothing_outside_the_roots_shows_in_hits_or_totals(backend: Backend) {
    let owner = Setup::on(backend).start().await;
    let workspace = owner.workspace().await;
    let fields = json!({"DisplayName": "needle", "Description": "a needle"});
    let first = owner.create(&workspace.tasks, "Task", "needle", fields.clone()).await;
    owner.create(&workspace.tasks, "Task", "hay", json!({})).await;
    let bridge = owner.setup.clone().caller("inside", "reader", &[&workspace.tasks]).start().await;
    let caller = bridge.as_caller("inside");

    let (random, first_id) = (StdRng::seed_from_u64(SEED), first["id"].as_u64().unwrap());
    let mut cases = Cases { random, workspace: workspace.path.clone(), first_id };
    let cases: Vec<_> = (0..CASES).map(|_| cases.next()).collect();
    let before = learn(&caller, &cases).await;

    // Its path starts with the root's.
    let outside = owner.create(&workspace.path, "TaskList", "Tasks2", json!({})).await;
    for name in ["needle", "hay", "other"] {
        owner.create(text(&outside["path"]), "Task", name, fields.clone()).await;
    }
    let trashed = owner.create(text(&outside["path"]), "Task", "trashed", fields).await;
    owner.ok("delete_content", json!({"contentId": trashed["id"]})).await;
    let after = learn(&caller, &cases).await;

    let is_inside =
        |path: &String| format!("{path}/").starts_with(&format!("{}/", workspace.tasks));
    for ((case, before), after) in cases.iter().zip(&before).zip(&after) {
        assert_eq!(before, after, "{case:?}");
        match after {
            Ok((paths, total)) => {
                assert!(paths.iter().all(is_inside), "{case:?} gave {paths:?}");
                assert!(total.as_u64().unwrap_or(0) <= 3, "{case:?} counted {total}");
            }
            Err(problem) => {
                assert!(problem["status"].as_u64() < Some(500), "{case:?} gave {problem}")
            }
        }
    }
    let with_hits = after.iter().flatten().filter(|(paths, _)| !paths.is_empty()).count();
    assert!(with_hits > CASES / 20, "only {with_hits} cases found anything at all");
}
