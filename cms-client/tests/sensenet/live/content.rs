use std::{collections::HashSet, slice};

use cms_client::{
    Comparison, Content, ErrorKind::*, FieldKind, Fields, Identities, Listing, NewItem, Query,
    RepoPath, Select, Value,
};

use super::site::with_site;
use crate::support::*;

#[tokio::test]
#[ignore = "needs a sensenet"]
async fn every_kind_of_value_is_stored_exactly_and_cleared() {
    with_site(async |site| {
        let task = site.task("t").await;
        let values = fields([
            ("BridgeShort", Value::text(" é \"2027-01-01T10:00:00Z\" ")),
            ("BridgeLong", Value::text("a\r\nb\n")),
            ("BridgeRich", Value::text("<p>{\"text\": 1}</p>")),
            ("BridgeNumber", Value::Number(-1234.56789)),
            ("BridgeInteger", Value::Integer(-7)),
            ("BridgeFlag", Value::Boolean(true)),
            ("BridgeWhen", date("2027-03-01T10:20:30.1234567Z")),
            ("BridgeMany", choices(&["g", "a.b, c;d"])),
            ("BridgeOne", links(&[task.id])),
            ("BridgeLinks", links(&[site.editor.id, task.id])),
            ("VersioningMode", choices(&["2"])),
        ]);
        let item = site.make("É (1)", &site.sample, values.clone()).await;
        for (name, value) in &values {
            assert_eq!(item.field(name), value, "{name}");
        }
        let targets = item.field("BridgeLinks").as_links();
        assert_eq!((targets[0].is_identity, &targets[1].path), (true, &Some(task.path)));
        assert_eq!(
            site.admin.get(&(&item.path).into(), &Select::Content, None).await,
            Ok(item.clone())
        );

        let nothing = values.keys().map(|name| (name.clone(), Value::Unset)).collect();
        let cleared = site.admin.update(&item, &edit(&nothing, None)).await.unwrap();
        let form = site.admin.get(&cleared.id.into(), &Select::Form, None).await.unwrap();
        let blanks = [
            ("BridgeFlag", Value::Boolean(false)),
            ("BridgeInteger", Value::Integer(0)),
            ("BridgeNumber", Value::Number(0.0)),
        ];
        assert_eq!(form.fields, fields(blanks));
    })
    .await;
}

#[tokio::test]
#[ignore = "needs a sensenet"]
async fn a_revision_is_the_same_from_every_source_and_new_after_every_save() {
    with_site(async |site| {
        let (cms, mut item) = (&site.editor.cms, site.task("t").await);
        let mut seen = HashSet::from([item.revision.clone()]);
        for round in 1..60 {
            item = cms
                .update(&item, &edit(&fields([("Index", Value::Integer(round))]), None))
                .await
                .unwrap();
            assert!(seen.insert(item.revision.clone()), "round {round}");
        }
        let assigned = fields([("AssignedTo", links(&[site.editor.id]))]);
        for (changes, name) in [(assigned, None), (Fields::new(), Some("T".to_owned()))] {
            item = cms.update(&item, &edit(&changes, name)).await.unwrap();
            assert!(seen.insert(item.revision.clone()), "{changes:?}");
        }
        let within = slice::from_ref(&site.root);
        let listed = cms.children(&(&site.root).into(), within, &first(5)).await.unwrap();
        assert_eq!(listed.items[0].revision, item.revision);
        assert_eq!(cms.details(&item.id.into()).await.unwrap().item, item);

        cms.move_to(item.id, &site.folder("f").await.path).await.unwrap();
        assert!(
            seen.insert(cms.get(&item.id.into(), &Select::Nothing, None).await.unwrap().revision)
        );
    })
    .await;
}

#[tokio::test]
#[ignore = "needs a sensenet"]
async fn children_are_those_stored_there_that_the_user_may_open() {
    with_site(async |site| {
        let within = slice::from_ref(&site.root);
        let query = fields([("Query", Value::text("TypeIs:User"))]);
        let smart = site.make("smart", "SmartFolder", query).await;
        let system = site.make("system", "SystemFolder", Fields::new()).await;
        let (closed, odd) = (site.folder("closed").await, site.folder("content(1)").await);
        let inner = site.task("content(1)/inner").await;
        site.deny(closed.id, site.reader.id, "Preview").await;
        let cms = &site.reader.cms;

        let listing = Listing::first(2, Select::Content);
        let page = cms.children(&(&site.root).into(), within, &listing).await.unwrap();
        assert_eq!((ids(&page), page.total), (vec![smart.id, system.id], 3));
        let rest =
            cms.children(&(&site.root).into(), within, &at(page.next.unwrap(), &listing)).await;
        assert_eq!(rest.map(|page| (ids(&page), page.next)), Ok((vec![odd.id], None)));

        assert_eq!(site.admin.children(&smart.id.into(), within, &listing).await.unwrap().total, 0);
        assert_eq!(cms.children(&closed.id.into(), within, &listing).await.unwrap().total, 0);
        assert_eq!(
            kind(cms.children(&odd.id.into(), slice::from_ref(&inner.path), &listing).await),
            NotFound
        );
        assert_eq!(cms.get(&inner.path.into(), &Select::Nothing, None).await.unwrap().id, inner.id);
        for select in [Select::Nothing, Select::Form, Select::Content, named(&["CreatedBy"])] {
            assert_eq!(kind(cms.get(&closed.id.into(), &select, None).await), Forbidden);
        }
        assert_eq!(kind(cms.details(&closed.id.into()).await), Forbidden);

        let by_name = sorted("Name", FieldKind::ShortText, true, 9);
        let page = cms.children(&(&site.root).into(), within, &by_name).await.unwrap();
        assert_eq!(ids(&page), [system.id, smart.id, odd.id]);
    })
    .await;
}

#[tokio::test]
#[ignore = "needs a sensenet"]
async fn refusals_have_their_true_kind() {
    with_site(async |site| {
        let (admin, reader) = (&site.admin, &site.reader.cms);
        let (task, folder) = (site.task("t").await, site.folder("f").await);
        let list = site.make("memos", "MemoList", Fields::new()).await;
        site.task("f/t").await;
        let new = |relative: &str, type_name: &str| NewItem {
            path: site.path(relative),
            type_name: type_name.to_owned(),
            fields: Fields::new(),
            password: None,
        };
        assert_eq!(kind(admin.create(&new("T", "Task")).await), Conflict);
        assert_eq!(kind(admin.create(&new("memos/t", "Task")).await), Invalid);
        assert_eq!(kind(admin.create(&new("none/t", "Task")).await), NotFound);
        assert_eq!(kind(reader.create(&new("u", "Task")).await), Forbidden);
        let too_much = fields([("TaskCompletion", Value::Integer(101))]);
        assert_eq!(kind(admin.update(&task, &edit(&too_much, None)).await), Invalid);
        assert_eq!(
            kind(admin.update(&task, &edit(&Fields::new(), Some("F".into()))).await),
            Conflict
        );
        assert_eq!(
            kind(reader.update(&task, &edit(&Fields::new(), Some("u".into()))).await),
            Forbidden
        );
        for (target, expected) in
            [(&folder.path, Conflict), (&list.path, Invalid), (&site.path("none"), NotFound)]
        {
            assert_eq!(kind(admin.move_to(task.id, target).await), expected);
            assert_eq!(kind(admin.copy_as(&task, &target.join(task.name())).await), expected);
        }
        assert_eq!(kind(admin.move_to(folder.id, &folder.path).await), Invalid);
        assert_eq!(kind(reader.destroy(task.id).await), Forbidden);
        admin.destroy(task.id).await.unwrap();
        assert_eq!(kind(admin.destroy(task.id).await), NotFound);
    })
    .await;
}

#[tokio::test]
#[ignore = "needs a sensenet"]
async fn a_hidden_target_is_noticed_and_a_destroyed_one_is_not() {
    with_site(async |site| {
        let (gone, open, secret) =
            (site.task("a").await, site.task("b").await, site.task("c").await);
        let targets = fields([("SeeAlso", links(&[gone.id, open.id, secret.id]))]);
        let memo = site.make("m", "Memo", targets).await;
        site.admin.destroy(gone.id).await.unwrap();
        let cms = &site.editor.cms;
        let hides = async || {
            let read = cms.get(&memo.id.into(), &Select::Content, None).await.unwrap();
            cms.hides_targets(&read, "SeeAlso", None).await.unwrap()
        };
        assert!(!hides().await);
        site.deny(secret.id, site.editor.id, "See").await;
        assert!(hides().await);
        cms.update(&memo, &edit(&fields([("Index", Value::Integer(1))]), None)).await.unwrap();
        assert!(hides().await);
    })
    .await;
}

#[tokio::test]
#[ignore = "needs a sensenet"]
async fn a_revoked_key_is_an_error_and_not_an_empty_repository() {
    with_site(async |site| {
        let (cms, task) = (&site.editor.cms, site.task("t").await);
        assert_eq!(cms.about().await.unwrap().user.id, site.editor.id);
        cms.schema().await.unwrap();
        site.admin.revoke_keys(site.editor.id).await.unwrap();
        let errors = [
            cms.get(&task.id.into(), &Select::Form, None).await.err(),
            cms.search(&under(&site.root), &first(5)).await.err(),
            cms.children(&(&site.root).into(), slice::from_ref(&site.root), &first(5)).await.err(),
            cms.update(&task, &edit(&Fields::new(), None)).await.err(),
        ];
        for error in errors.map(Option::unwrap) {
            assert!(error.kind == Failed && error.detail.contains("api_key"), "{error}");
        }
    })
    .await;
}

#[tokio::test]
#[ignore = "needs a sensenet"]
async fn every_stock_item_can_be_read() {
    with_site(async |site| {
        let schema = site.admin.schema().await.unwrap();
        for content_type in schema.types() {
            let query = Query {
                conditions: vec![condition(
                    "Type",
                    Comparison::Eq,
                    Value::text(content_type.name.as_str()),
                )],
                ..under(&RepoPath::root())
            };
            let page =
                site.admin.search(&query, &Listing::first(1, Select::Content)).await.unwrap();
            assert_eq!(page.items.len() as u64, page.total.min(1), "{}", content_type.name);
            for item in page.items {
                assert_eq!(site.admin.details(&item.id.into()).await.unwrap().item, item);
                let all =
                    Select::Named(content_type.fields.iter().map(|f| f.name.clone()).collect());
                let read = site.admin.get(&item.id.into(), &all, None).await;
                let read = read.unwrap_or_else(|error| panic!("{}: {error}", item.path));
                assert_eq!(read.field("Name").as_text(), item.name());
            }
        }
    })
    .await;
}
