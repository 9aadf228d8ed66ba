//! The kinds of rows that WordPress has, and the ids that the bridge gives each.

use std::ops::Range;

use serde_json::Value as Json;

use crate::Id;

pub const FOLDER_IDS: Id = 2_100_000_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Family {
    /// Pages and custom types too.
    Posts,
    Media,
    Terms,
    Users,
}

impl Family {
    /// WordPress counts posts, terms and users each from 1.
    fn ids(self) -> Range<Id> {
        match self {
            Self::Posts | Self::Media => 0..1_000_000_000,
            Self::Terms => 1_000_000_000..1_500_000_000,
            Self::Users => 1_500_000_000..FOLDER_IDS,
        }
    }

    /// The bridge's id for one of WordPress's, where 0 stands for none.
    pub fn id(self, own: &Json) -> Option<Id> {
        let own = Id::try_from(own.as_u64().filter(|own| *own > 0)?).ok()?;
        self.ids().start.checked_add(own).filter(|id| self.ids().contains(id))
    }

    /// WordPress's id for one of the bridge's, if that is of this family.
    pub fn own_id(self, id: Id) -> Option<Id> {
        self.ids().contains(&id).then(|| id - self.ids().start).filter(|own| *own > 0)
    }
}
