//! The commands share their checks with the tools, whose refusals name arguments. Someone at a
//! terminal needs the flags instead.

use crate::Problem;

/// How a refusal starts if it is about an argument whose flag has the same name.
const STARTS: [&str; 6] =
    ["columns: ", "key: ", "where: ", "where[", "where must ", "permanent needs "];

/// Whole phrases, so that the name of a file or a field is not taken for an argument.
const PHRASES: [(&str, &str); 9] = [
    ("In columns, give", "In --columns, give"),
    ("set key to Name", "add --key Name"),
    ("`encoding`", "--encoding"),
    ("or set skipErrors", "or add --skip-errors"),
    ("argument where[", "argument --where["),
    ("with the argument type", "with --type"),
    ("with under, type or where", "with another path, --type or --where"),
    (
        "replace it with permanent and expectedRevision",
        "replace it with upload --overwrite --permanent --role admin",
    ),
    ("destroy it with permanent and", "destroy it with delete_content, permanent and"),
];

pub fn with_flags(refusal: &str) -> String {
    let dashes = if STARTS.iter().any(|start| refusal.starts_with(start)) { "--" } else { "" };
    let replace = |text: String, (argument, flag): &(&str, &str)| text.replace(argument, flag);
    PHRASES.iter().fold(format!("{dashes}{refusal}"), replace)
}

pub fn for_command(problem: Problem) -> Problem {
    Problem { detail: with_flags(&problem.detail), ..problem }
}

#[cfg(test)]
mod tests {
    use std::{path::Path, sync::Arc};

    use cms_client::{RepoPath, embedded::Repository};
    use formats::table::FileType;
    use serde_json::{Value, json};

    use crate::{
        Bridge, Caller, CallerSettings, Options, Role,
        transfer::{Run, TableExport, TableOptions},
    };

    const TASKS: &str = "/Root/Content/Team/Tasks";

    fn caller(folder: &Path) -> Caller {
        let repository = Repository::open(&folder.join("repository.db"), None).unwrap();
        let mut options = Options::new(folder.to_owned());
        options.limits.set_items = 5;
        let local = CallerSettings {
            name: "local".into(),
            role: Role::Editor,
            roots: vec![RepoPath::stored("/Root/Content")],
            cms: Arc::new(repository.as_user(None)),
            has_local_files: true,
            writes: Default::default(),
            is_approver: false,
            member_id: None,
        };
        Bridge::new(options, vec![local]).caller("local").unwrap()
    }

    #[tokio::test]
    async fn the_refusals_of_an_import_name_flags() {
        let folder = tempfile::tempdir().unwrap();
        let (caller, file) = (caller(folder.path()), folder.path().join("in.csv"));
        for (table, key, advice) in [
            (&b"Name,Colour\na,red\n"[..], None, "In --columns, give"),
            (b"Name\nM\xfcller\n", None, "with --encoding"),
            (b"Name\na\n", Some("x"), "--key: the table"),
            (b"Name\na\na\n", None, "add --key Name"),
            (b"Name\na\na\n", None, "add --skip-errors"),
        ] {
            std::fs::write(&file, table).unwrap();
            let options = TableOptions {
                parent: TASKS.into(),
                type_name: None,
                key: key.map(String::from),
                columns: Default::default(),
                encoding: None,
            };
            let report = Run::default().import_table(&caller, &file, &options, None).await.unwrap();
            let refusal = report.summary.err().unwrap().detail;
            assert!(refusal.contains(advice), "{refusal}");
        }
    }

    #[tokio::test]
    async fn the_refusals_of_an_export_name_flags() {
        let folder = tempfile::tempdir().unwrap();
        let caller = caller(folder.path());
        for (conditions, advice) in [
            (json!(3), "--where must"),
            (json!([{"field": "Name"}]), "--where[0].op"),
            (json!([{"field": "x", "op": "not_empty"}]), "--where[0]: "),
            (Value::Null, "--type or --where"),
        ] {
            let export = TableExport {
                under: TASKS.into(),
                file: folder.path().join("out.csv"),
                file_type: FileType::Csv,
                type_name: None,
                conditions,
                columns: Vec::new(),
            };
            let refusal = export.run(&caller, Arc::new(|_, _| ())).await.unwrap_err().detail;
            assert!(refusal.contains(advice), "{refusal}");
        }
    }
}
