//! Users and groups.

use super::{
    Transaction,
    actor::{ADMINISTRATOR, ADMINISTRATORS, groups_above, user_with_login},
    hits::HitTest,
};
use crate::{
    EVERYONE, Error, Fields, Id, Item, Link, Listing, Page, Result, Value,
    embedded::store::{Node, Record, Source, bare_link},
    field,
};

impl Transaction<'_> {
    pub fn find_identities(
        &self,
        text: Option<&str>,
        group: Option<Id>,
        listing: &Listing,
    ) -> Result<Page<Item>> {
        let group = group.map(|group| self.open(group)).transpose()?;
        group.iter().try_for_each(|group| self.require_type(&group.node, "Group"))?;
        let members = group.map(|group| group.value("Members"));
        let text = text.unwrap_or_default().to_lowercase();
        let accepts = |record: &Record| {
            let holds_text = |field| record.value(field).as_text().to_lowercase().contains(&text);
            let is_listed =
                |members: &Value| members.as_links().contains(&bare_link(record.node.id));
            Ok(members.as_ref().is_none_or(is_listed) && field::NAMING.into_iter().any(holds_text))
        };
        let source = Source::types(self.types.family("User").chain(self.types.family("Group")));
        self.ordered_page(&source, &HitTest { reads_fields: true, accepts: &accepts }, listing)
    }

    pub fn groups_of(&self, identity: Id) -> Result<Vec<Link>> {
        let identity = self.visible(identity)?;
        self.visible_links(groups_above(self.db, self.types, &[identity.id])?)
    }

    /// Members that the caller cannot see stay.
    pub fn change_members(&self, group: Id, add: &[Id], remove: &[Id]) -> Result<()> {
        let current = self.editable(group)?;
        self.require_type(&current.node, "Group")?;
        let mut members = current.value("Members").as_links().to_vec();
        for member in add {
            members.push(self.identity(*member)?);
        }
        members.retain(|member| !remove.contains(&member.id));
        let mut fields = current.snapshot.fields.clone();
        fields.insert("Members".into(), Value::links(members));
        self.save(&current, fields, None).map(drop)
    }

    /// Nothing logs in here, so a change of password or keys is only checked.
    pub fn check_credentials_change(&self, user: Id) -> Result<()> {
        self.require_type(&self.savable(user)?.node, "User")
    }

    pub(super) fn identity(&self, id: Id) -> Result<Link> {
        let link = self.link(self.visible(id)?);
        if !link.is_identity {
            return Err(Error::invalid(format!("Item {id} is neither a user nor a group.")));
        }
        Ok(link)
    }

    fn require_type(&self, node: &Node, wanted: &str) -> Result<()> {
        if self.types.is_a(&node.type_name, wanted) {
            return Ok(());
        }
        Err(Error::invalid(format!("{} is a {}, not a {wanted}.", node.path, node.type_name)))
    }

    /// Refuses fields that a user or a group must not have. Other items pass.
    pub(super) fn check_identity(&self, node: &Node, fields: &Fields) -> Result<()> {
        let value = |name: &str| fields.get(name).unwrap_or(&Value::Unset);
        if self.types.is_a(&node.type_name, "User") {
            self.check_user(node, value("LoginName").as_text(), value("Enabled"))?;
        }
        if self.types.is_a(&node.type_name, "Group") {
            self.check_group(node, value("Members").as_links())?;
        }
        Ok(())
    }

    fn check_user(&self, user: &Node, login: &str, enabled: &Value) -> Result<()> {
        if user.id == ADMINISTRATOR && *enabled != Value::Boolean(true) {
            return Err(Error::forbidden("The built-in administrator cannot be disabled."));
        }
        match user_with_login(self.db, self.types, login)? {
            Some(other) if other.id != user.id => Err(Error::conflict(format!(
                "The login name {login:.100} is taken. Choose another."
            ))),
            _ => Ok(()),
        }
    }

    fn check_group(&self, group: &Node, members: &[Link]) -> Result<()> {
        if group.id == EVERYONE && !members.is_empty() {
            return Err(Error::invalid("Every user is in Everyone already. It takes no members."));
        }
        if group.id == ADMINISTRATORS && !members.contains(&bare_link(ADMINISTRATOR)) {
            return Err(Error::forbidden("The built-in administrator stays in Administrators."));
        }
        let above = groups_above(self.db, self.types, &[group.id])?;
        match members.iter().find(|member| member.id == group.id || above.contains(&member.id)) {
            Some(member) => Err(Error::invalid(format!(
                "With group {} as a member, {} would be a member of itself.",
                member.id, group.path
            ))),
            None => Ok(()),
        }
    }
}
