//! Any sequence of undoable writes, undone in reverse, gives back what there was.

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use serde_json::{Value, json};

use super::{
    outsider::{ACTS, Outsider},
    scene::{Scene, assert_same},
    writes::promises,
};
use crate::{
    support::{Api, Backend, Setup, text},
    tools::with,
};

const SEEDS: std::ops::Range<u64> = 0..3;
const CALLS: usize = 70;

on_both_backends!(random_writes_undone_in_reverse_leave_no_trace, no_undo_takes_the_work_of_others);

/// Many of these are refused, which must leave no trace either.
fn random_write(random: &mut StdRng, scene: &Scene, items: &[Value]) -> (&'static str, Value) {
    let mut any = |kinds: &[&str]| {
        let fitting: Vec<_> =
            items.iter().filter(|item| kinds.contains(&text(&item["type"]))).collect();
        fitting.choose(random).map_or("/Root/Content/None", |item| text(&item["path"]))
    };
    let (task, file, list) = (any(&["Task"]), any(&["File"]), any(&["TaskList"]));
    let (folder, shelf) = (any(&["Folder"]), any(&["Folder", "DocumentLibrary"]));
    let (item, target) = *[(task, list), (file, shelf), (folder, shelf)].choose(random).unwrap();
    let name = *["a", "b", "c", "A"].choose(random).unwrap();
    let (user, group) = (format!("{}u", scene.prefix), format!("{}g", scene.prefix));
    let either = |random: &mut StdRng, a: &'static str, b| if random.random() { a } else { b };
    let number = random.random_range(0..3);
    match random.random_range(0..15) {
        0 => (
            "create_content",
            json!({"parent": list, "type": "Task", "name": name, "ifExists": "update", "fields": {"TaskCompletion": number}}),
        ),
        1 => ("create_content", json!({"parent": shelf, "type": "Folder", "name": name})),
        2 => (
            "update_content",
            json!({"contentId": task, "fields": {"Description": name.repeat(number * 400), "DueDate": null}}),
        ),
        3 => (
            "update_content",
            json!({"contentId": task, "edits": [{"field": "AssignedTo", either(random, "add", "remove"): [1]}]}),
        ),
        4 => ("update_content", json!({"contentId": item, "name": name})),
        5 => (
            "write_file",
            json!({"path": format!("{shelf}/{name}.txt"), "text": "x".repeat(number), "overwrite": true}),
        ),
        6 => ("write_file", json!({"path": file, "edits": [{"append": name}]})),
        7 => ("move_content", json!({"contentId": item, "target": target})),
        8 => ("copy_content", json!({"contentId": item, "target": target, "name": name})),
        9 => ("delete_content", json!({"contentId": item})),
        10 => ("restore_content", json!({"contentId": scene.trashed, "target": list})),
        11 => (
            "set_permissions",
            json!({"contentId": item, "identity": user, either(random, "allow", "deny"): ["Open"], "inherit": number > 0}),
        ),
        12 => ("update_group", json!({"group": group, either(random, "add", "remove"): [user]})),
        13 => ("change_state", json!({"contentId": file, "action": "checkout"})),
        _ => ("restore_version", json!({"contentId": file, "version": "1.0"})),
    }
}

async fn random_writes_undone_in_reverse_leave_no_trace(backend: Backend) {
    let scene = Scene::build(Setup::on(backend)).await;
    let (bridge, start) = (scene.setup.start().await, scene.picture().await);
    for seed in SEEDS {
        let changes = random_changes(&bridge, &scene, seed).await;
        for change in changes.iter().rev() {
            bridge.undo(change).await;
        }
        assert_same(&scene.picture().await, &start, &format!("with seed {seed}"));
    }
}

async fn no_undo_takes_the_work_of_others(backend: Backend) {
    let scene = Scene::build(Setup::on(backend)).await;
    let (bridge, mut outsider) = (scene.setup.start().await, Outsider::of(&scene).await);
    let (random, mut refused) = (&mut StdRng::seed_from_u64(SEEDS.end), 0);
    for change in random_changes(&bridge, &scene, SEEDS.end).await.iter().rev() {
        let path = text(&change.get("results").map_or(change, |all| &all[0])["item"]["path"]);
        if random.random_ratio(1, 3) {
            outsider.act(*ACTS.choose(random).unwrap(), path).await;
        }
        let undone = bridge.call("undo_change", json!({"changeId": change["changeId"]})).await;
        refused += usize::from(undone.is_err());
        outsider.assert_work_survives(&format!("after undoing {change}: {undone:?}")).await;
    }
    assert!(refused > 0, "the outsider never got in the way");
}

async fn random_changes(bridge: &Api, scene: &Scene, seed: u64) -> Vec<Value> {
    let random = &mut StdRng::seed_from_u64(seed);
    let mut changes: Vec<Value> = Vec::new();
    for _ in 0..CALLS {
        let items = bridge.ok("search_content", json!({"limit": 200})).await["items"].take();
        let write = |random: &mut StdRng| random_write(random, scene, items.as_array().unwrap());
        let (tool, arguments) = match (random.random_range(0..10), changes.last()) {
            (0 | 1, _) => {
                let step = |(tool, arguments)| json!({"tool": tool, "arguments": arguments});
                let steps = [(); 3].map(|()| step(write(random)));
                ("apply_changes", json!({"steps": steps}))
            }
            (2, Some(last)) => ("undo_change", json!({"changeId": last["changeId"]})),
            _ => write(random),
        };
        let preview = bridge.call(tool, with(arguments.clone(), json!({"dryRun": true}))).await;
        if preview.as_ref().is_ok_and(|preview| preview["undoable"] == false) {
            continue;
        }
        let result = bridge.call(tool, arguments.clone()).await;
        assert_eq!(
            result.is_ok(),
            preview.is_ok(),
            "seed {seed}: {tool} {arguments} {preview:?} {result:?}"
        );
        if let (Ok(preview), Ok(result)) = (&preview, &result) {
            assert_eq!(promises(result), promises(preview), "seed {seed}: {tool} {arguments}");
        }
        changes.extend(result.ok().filter(|write| write.get("changeId").is_some()));
    }
    assert!(changes.len() > CALLS / 3, "seed {seed} made only {} changes", changes.len());
    changes
}
