//! What is known of sensenet's own fields beyond what its schema says.

use crate::{Modes, Shown};

/// Names that exist for queries only, or that sensenet blanks in replies.
const NOT_VALUES: [&str; 8] =
    ["TypeIs", "InTree", "InFolder", "IsRateable", "RateStr", "RateAvg", "RateCount", "Rate"];

const SECRETS: [&str; 8] = [
    "Password",
    "PasswordHash",
    "Captcha",
    "MultiFactorEnabled",
    "MultiFactorRegistered",
    "TwoFactorKey",
    "ExternalUserProviders",
    "SharingIds",
];

/// Left out of the index, or split into words there, so that it cannot compare them whole.
const NOT_COMPARED_BY_INDEX: [&str; 8] = [
    "RemainingDays",
    "DueText",
    "DueCssClass",
    "BrowseUrl",
    "Versions",
    "MimeType",
    "Department",
    "Languages",
];

/// Types whose own fields are known to be in the index, but for those above.
const INDEXED_TYPES: [&str; 13] = [
    "GenericContent",
    "Folder",
    "File",
    "Image",
    "Workspace",
    "ContentList",
    "ListItem",
    "Task",
    "Memo",
    "CalendarEvent",
    "Link",
    "User",
    "Group",
];

/// A content link takes every other field from its target, in replies and in the index.
const LINKS_OWN: [&str; 13] = [
    "Link",
    "Id",
    "ParentId",
    "VersionId",
    "Name",
    "Path",
    "Index",
    "InTree",
    "InFolder",
    "Depth",
    "Type",
    "TypeIs",
    "Version",
];

/// The types of a new repository, besides those that describe a field.
const BUILT_IN: &str = "\
    Application ApplicationOverride Aspect CalendarEvent ClientApplication ContentLink \
    ContentList ContentType CustomList CustomListItem Device DocumentLibrary Domain Domains \
    Email EmailTemplate EventList ExecutableFile FieldSettingContent File Folder GenericContent \
    GenericODataApplication Group Image ImageLibrary IndexingSettings ItemList Library Link \
    LinkList ListItem LoggingSettings Memo MemoList Operation OrganizationalUnit PortalRoot \
    PreviewImage ProfileDomain Profiles Query Resource Resources RuntimeContentContainer \
    Settings SharingGroup Sites SmartFolder SystemFile SystemFolder Task TaskList TrashBag \
    TrashBin User UserProfile WebServiceApplication Workspace";

/// Set by a check-in or a rejection, and not by a save.
const REMARKS: [&str; 2] = ["CheckInComments", "RejectReason"];

/// By the type that brings them in, since another type may use the same name for real content.
const SHOWN: &[(&str, Shown, &[&str])] = &[
    ("GenericContent", Shown::WhenSet, &["Description", "CheckInComments", "RejectReason"]),
    ("GenericContent", Shown::OnRequest, &["DisplayName", "ValidFrom", "ValidTill"]),
    (
        "GenericContent",
        Shown::WhenChanged,
        &[
            "Index",
            "EnableLifespan",
            "Hidden",
            "TrashDisabled",
            "VersioningMode",
            "InheritableVersioningMode",
            "ApprovingMode",
            "InheritableApprovingMode",
        ],
    ),
    (
        "GenericContent",
        Shown::Plumbing,
        &[
            "Id",
            "Name",
            "Path",
            "Version",
            "Owner",
            "CreatedBy",
            "CreationDate",
            "ModifiedBy",
            "ModificationDate",
            "VersionCreatedBy",
            "VersionCreationDate",
            "VersionModifiedBy",
            "VersionModificationDate",
            "AllowedChildTypes",
            "BrowseApplication",
            "ExtensionData",
            "IsTaggable",
            "Locked",
        ],
    ),
    ("ContentType", Shown::OnRequest, &["DisplayName"]),
    ("ContentType", Shown::Plumbing, &["Name", "Path", "Version"]),
    (
        "File",
        Shown::Plumbing,
        &["Size", "FullSize", "MimeType", "PageCount", "PageAttributes", "Shapes"],
    ),
    ("Image", Shown::Plumbing, &["Width", "Height"]),
    (
        "ContentList",
        Shown::Plumbing,
        &["ContentListDefinition", "AvailableViews", "IncomingEmailWorkflow", "OwnerWhenVisitor"],
    ),
    ("CustomListItem", Shown::Plumbing, &["WorkflowsRunning"]),
    ("CalendarEvent", Shown::Plumbing, &["NumParticipants"]),
    ("Task", Shown::Plumbing, &["RemainingDays", "DueText", "DueCssClass"]),
    ("Workspace", Shown::Plumbing, &["WorkspaceSkin", "IsFollowed"]),
    ("Domain", Shown::Plumbing, &["SyncGuid", "LastSync"]),
    ("OrganizationalUnit", Shown::Plumbing, &["SyncGuid", "LastSync"]),
    ("Group", Shown::Plumbing, &["SyncGuid", "LastSync", "AllRoles", "DirectRoles"]),
    ("User", Shown::WhenSet, &["LoginName", "Email", "FullName", "Enabled"]),
    (
        "User",
        Shown::Plumbing,
        &[
            "SyncGuid",
            "LastSync",
            "LastLoggedOut",
            "AllRoles",
            "DirectRoles",
            "Avatar",
            "ImageRef",
            "Domain",
            "ProfilePath",
            "FollowedWorkspaces",
        ],
    ),
];

pub fn is_built_in(type_name: &str) -> bool {
    type_name.ends_with("FieldSetting") || BUILT_IN.split(' ').any(|name| name == type_name)
}

/// Whether a new item has the option 0 in this field, which leaves the choice to its ancestors.
pub fn is_inherited(field: &str) -> bool {
    Modes::is_field(field) || field == "PreviewEnabled"
}

pub fn is_value(field: &str) -> bool {
    !NOT_VALUES.contains(&field)
}

pub fn is_secret(field: &str) -> bool {
    SECRETS.iter().any(|secret| secret.eq_ignore_ascii_case(field))
}

pub fn is_searchable_by_index(field: &str) -> bool {
    !NOT_COMPARED_BY_INDEX.contains(&field)
}

pub fn has_known_indexing(type_name: &str) -> bool {
    INDEXED_TYPES.contains(&type_name)
}

pub fn is_links_own(field: &str) -> bool {
    LINKS_OWN.contains(&field)
}

pub fn is_remark(field: &str) -> bool {
    REMARKS.contains(&field)
}

/// When sensenet's own fields are shown, for a type whose name and ancestors are `lineage`.
pub fn shown_overrides<'a>(
    lineage: &'a [&str],
) -> impl Iterator<Item = (&'static str, Shown)> + 'a {
    let applying = SHOWN.iter().filter(|(owner, ..)| lineage.contains(owner));
    applying.flat_map(|(_, shown, fields)| fields.iter().map(|field| (*field, *shown)))
}
