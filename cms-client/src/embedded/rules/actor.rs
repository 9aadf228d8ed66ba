//! Who is calling, and the groups that they are in.

use std::collections::BTreeSet;

use crate::{
    EVERYONE, Error, Id, Locator, Result, Value,
    embedded::{
        store::{Db, Node, bare_link},
        types::Types,
    },
};

pub const ADMINISTRATOR: Id = 1;
pub const ADMINISTRATORS: Id = 7;

pub struct Actor {
    pub user: Id,
    /// The user and all their groups.
    pub identities: BTreeSet<Id>,
}

impl Actor {
    pub fn resolve(db: Db, types: &Types, input: Option<&str>) -> Result<Self> {
        let user = input.map_or(Ok(ADMINISTRATOR), |input| enabled_user(db, types, input))?;
        let mut identities = groups_above(db, types, &[user, EVERYONE])?;
        identities.extend([user, EVERYONE]);
        Ok(Self { user, identities })
    }

    pub fn founder() -> Self {
        Self { user: ADMINISTRATOR, identities: [ADMINISTRATOR, ADMINISTRATORS, EVERYONE].into() }
    }
}

fn enabled_user(db: Db, types: &Types, input: &str) -> Result<Id> {
    let located = input.parse::<Locator>().map_or(Ok(None), |locator| db.find(&locator))?;
    let user = match located.filter(|node| types.is_a(&node.type_name, "User")) {
        Some(user) => Some(user),
        None => user_with_login(db, types, input.trim())?,
    };
    let user = user.ok_or_else(|| {
        Error::forbidden(format!(
            "The embedded repository has no user {input:.100}. Set the caller's user to a login \
             name, path or id, as find_users shows them."
        ))
    })?;
    let user = db.latest(user)?;
    if user.value("Enabled") != Value::Boolean(true) {
        return Err(Error::forbidden(format!(
            "The user {input:.100} is disabled. An administrator can enable it with update_user."
        )));
    }
    Ok(user.node.id)
}

pub fn user_with_login(db: Db, types: &Types, login: &str) -> Result<Option<Node>> {
    for node in db.holders_of("LoginName", &Value::text(login))? {
        let record = db.latest(node)?;
        let same = record.value("LoginName").as_text().to_lowercase() == login.to_lowercase();
        if same && types.is_a(&record.node.type_name, "User") {
            return Ok(Some(record.node));
        }
    }
    Ok(None)
}

/// The groups that list one of `members`, the groups that list those, and so on.
pub fn groups_above(db: Db, types: &Types, members: &[Id]) -> Result<BTreeSet<Id>> {
    let (mut groups, mut unvisited) = (BTreeSet::new(), members.to_vec());
    while let Some(member) = unvisited.pop() {
        for group in db.holders_of("Members", &Value::Links(vec![bare_link(member)]))? {
            if types.is_a(&group.type_name, "Group") && groups.insert(group.id) {
                unvisited.push(group.id);
            }
        }
    }
    Ok(groups)
}
