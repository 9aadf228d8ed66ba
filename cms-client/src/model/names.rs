//! The names of the types and fields that the manual promises on every backend. A backend whose
//! CMS calls them otherwise translates them.

pub mod field {
    pub const DISPLAY_NAME: &str = "DisplayName";
    pub const NAME: &str = "Name";
    pub const VERSION: &str = "Version";
    pub const MODIFIED_AT: &str = "ModificationDate";
    pub const PUBLISH_DATE: &str = "PublishDate";
    pub const OWNER: &str = "Owner";
    /// What a file's bytes are called wherever a field is named.
    pub const BYTES: &str = "Binary";
    pub const SIZE: &str = "Size";
    pub const TRASH_DISABLED: &str = "TrashDisabled";

    pub const LOGIN_NAME: &str = "LoginName";
    pub const FULL_NAME: &str = "FullName";
    pub const EMAIL: &str = "Email";
    pub const ENABLED: &str = "Enabled";
    pub const PASSWORD: &str = "Password";
    pub const MEMBERS: &str = "Members";

    /// Those that a search for users and groups looks in.
    pub(crate) const NAMING: [&str; 5] = [NAME, DISPLAY_NAME, LOGIN_NAME, FULL_NAME, EMAIL];
}

pub mod kind {
    pub const FILE: &str = "File";
    pub const FOLDER: &str = "Folder";
    pub const IMAGE: &str = "Image";
    pub const LIBRARY: &str = "DocumentLibrary";
    pub const USER: &str = "User";
    pub const GROUP: &str = "Group";
}
