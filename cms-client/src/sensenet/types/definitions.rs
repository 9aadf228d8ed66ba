//! Types and fields as `GetSchema` describes them.

use jiff::SignedDuration;
use serde::Deserialize;
use serde_json::Value as Json;

use super::stock;
use crate::{ChoiceOption, FieldDef, FieldKind, Shown};

const HIDDEN: u8 = 1;
const ADVANCED: u8 = 2;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct TypeDefinition {
    pub content_type_name: String,
    pub parent_type_name: Option<String>,
    pub display_name: Option<String>,
    pub description: Option<String>,
    #[serde(default)]
    pub allowed_child_types: Vec<String>,
    #[serde(default)]
    pub is_transitive_for_allowed_types: bool,
    /// Only those that the type declares or overrides itself.
    #[serde(default)]
    pub field_settings: Vec<FieldSetting>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct FieldSetting {
    pub name: String,
    field_class_name: Option<String>,
    display_name: Option<String>,
    description: Option<String>,
    read_only: Option<bool>,
    compulsory: Option<bool>,
    default_value: Option<String>,
    visible_browse: Json,
    visible_edit: Json,
    visible_new: Json,
    allow_multiple: Option<bool>,
    allow_extra_value: Option<bool>,
    options: Option<Vec<OptionSetting>>,
    allowed_types: Option<Vec<String>>,
    min_value: Json,
    max_value: Json,
    min_length: Option<f64>,
    max_length: Option<f64>,
    regex: Option<String>,
    text_type: Json,
    precision: Json,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct OptionSetting {
    value: String,
    text: Option<String>,
}

impl FieldSetting {
    /// `ruling` overrides what the settings suggest.
    pub fn definition(&self, ruling: Option<Shown>) -> FieldDef {
        let kind = self.kind();
        let shown = match kind {
            FieldKind::Password => Shown::Plumbing,
            _ => ruling.unwrap_or_else(|| self.shown()),
        };
        let (min, max) = if kind.is_text() {
            (self.min_length, self.max_length)
        } else {
            (self.min_value.as_f64(), self.max_value.as_f64())
        };
        let option = |option: &OptionSetting| ChoiceOption {
            value: option.value.clone(),
            text: option.text.as_ref().unwrap_or(&option.value).clone(),
        };
        FieldDef {
            name: self.name.clone(),
            display_name: filled(&self.display_name),
            description: filled(&self.description),
            kind,
            shown,
            required: self.compulsory == Some(true),
            read_only: self.read_only == Some(true)
                || shown == Shown::Plumbing
                || matches!(kind, FieldKind::Binary | FieldKind::Other)
                || stock::is_remark(&self.name),
            has_default: filled(&self.default_value).is_some(),
            is_unversioned: matches!(self.name.as_str(), "DisplayName" | "Index"),
            multiple: self.allow_multiple == Some(true),
            options: self.options.iter().flatten().map(option).collect(),
            allows_other: self.allow_extra_value == Some(true),
            target_types: self.allowed_types.clone().unwrap_or_default(),
            min,
            max,
            pattern: filled(&self.regex),
        }
    }

    /// Whether sensenet's editor keeps a copy of its own beside the text.
    pub fn has_editor_copy(&self) -> bool {
        self.field_class_name.as_deref().is_some_and(|class| class.ends_with(".RichTextField"))
    }

    /// What the index rounds this date down to, if not to the minute.
    pub fn index_precision(&self) -> Option<SignedDuration> {
        match self.precision.as_str()? {
            "Hour" => Some(SignedDuration::from_hours(1)),
            "Day" => Some(SignedDuration::from_hours(24)),
            _ => None,
        }
    }

    /// By the class, since the setting's own `Type` does not tell a boolean from anything else.
    fn kind(&self) -> FieldKind {
        if stock::is_secret(&self.name) {
            return FieldKind::Password;
        }
        let class = self.field_class_name.as_deref().and_then(|class| class.rsplit('.').next());
        let holds_html = self.text_type.as_str().is_some_and(|name| name.ends_with("RichText"));
        match class.and_then(|class| class.strip_suffix("Field")).unwrap_or_default() {
            "ShortText" | "NodeType" | "Version" => FieldKind::ShortText,
            "LongText" if !holds_html => FieldKind::LongText,
            "LongText" | "RichText" => FieldKind::RichText,
            "Integer" => FieldKind::Integer,
            "Number" | "Currency" => FieldKind::Number,
            "Boolean" => FieldKind::Boolean,
            "DateTime" => FieldKind::DateTime,
            "Choice"
            | "YesNo"
            | "VersioningMode"
            | "InheritableVersioningMode"
            | "ApprovingMode"
            | "InheritableApprovingMode" => FieldKind::Choice,
            "Reference" => FieldKind::Reference,
            "Binary" => FieldKind::Binary,
            "Password" | "Captcha" => FieldKind::Password,
            _ => FieldKind::Other,
        }
    }

    fn shown(&self) -> Shown {
        if self.read_only == Some(true) && self.visible_edit == HIDDEN {
            return Shown::Plumbing;
        }
        let forms = [&self.visible_browse, &self.visible_edit, &self.visible_new];
        if forms.iter().all(|form| **form == HIDDEN) {
            Shown::OnRequest
        } else if self.visible_edit == ADVANCED {
            Shown::WhenChanged
        } else {
            Shown::WhenSet
        }
    }
}

pub fn filled(text: &Option<String>) -> Option<String> {
    text.clone().filter(|text| !text.is_empty())
}
