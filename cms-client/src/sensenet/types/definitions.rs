//! Types and fields as `GetSchema` describes them.

use jiff::SignedDuration;
use serde::Deserialize;
use serde_json::Value as Json;

use super::stock;
use crate::{ChoiceOption, FieldDef, FieldKind, Initial, Shown, Value};

const HIDDEN: u8 = 1;
const ADVANCED: u8 = 2;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct TypeDefinition {
    pub content_type_name: String,
    pub parent_type_name: Option<String>,
    pub handler_name: Option<String>,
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
    /// `shown`, if given, overrides what the settings suggest.
    pub fn definition(&self, shown: Option<Shown>) -> FieldDef {
        let kind = self.kind();
        let shown = match kind {
            FieldKind::Password => Shown::Plumbing,
            _ => shown.unwrap_or_else(|| self.shown()),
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
            why_read_only: (kind == FieldKind::Other && shown != Shown::Plumbing)
                .then(|| self.why_unwritable()),
            default: filled(&self.default_value)
                .or_else(|| stock::is_inherited(&self.name).then(|| "0".to_owned()))
                .map(|text| initial(kind, &text)),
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

    fn why_unwritable(&self) -> &'static str {
        match self.class() == "HyperLink" {
            true => {
                "sensenet's API has no way to set a link field, and empties it whatever it is \
                 sent. Keep addresses in a short text field"
            }
            false => "the bridge cannot set this kind of sensenet field",
        }
    }

    /// Whether sensenet's editor keeps a copy of its own beside the text.
    pub fn has_editor_copy(&self) -> bool {
        self.class() == "RichText"
    }

    /// What the index rounds this date down to, if not to the minute.
    pub fn index_precision(&self) -> Option<SignedDuration> {
        match self.precision.as_str()? {
            "Hour" => Some(SignedDuration::from_hours(1)),
            "Day" => Some(SignedDuration::from_hours(24)),
            _ => None,
        }
    }

    /// What a definition calls its type, such as ShortText.
    pub fn class(&self) -> &str {
        let class = self.field_class_name.as_deref().and_then(|class| class.rsplit('.').next());
        class.and_then(|class| class.strip_suffix("Field")).unwrap_or_default()
    }

    /// By the class, since the setting's own `Type` does not tell a boolean from anything else.
    fn kind(&self) -> FieldKind {
        if stock::is_secret(&self.name) {
            return FieldKind::Password;
        }
        let holds_html = self.text_type.as_str().is_some_and(|name| name.ends_with("RichText"));
        match self.class() {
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
            "Image" => FieldKind::Image,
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

/// sensenet's spelling of the default "now".
pub const NOW: &str = "@@currenttime@@";

fn initial(kind: FieldKind, text: &str) -> Initial {
    let value = match kind {
        FieldKind::DateTime if text.eq_ignore_ascii_case(NOW) => return Initial::Now,
        _ if is_template(text) => None,
        _ if kind.is_text() => Some(Value::text(text)),
        FieldKind::Integer => text.parse().ok().map(Value::Integer),
        FieldKind::Number => text.parse().ok().map(Value::Number),
        FieldKind::Boolean => text.to_lowercase().parse().ok().map(Value::Boolean),
        FieldKind::DateTime => text.parse().ok().map(Value::Date),
        FieldKind::Choice => {
            Some(Value::choices(text.split([',', ';']).map(String::from).collect()))
        }
        _ => None,
    };
    value.map_or(Initial::Computed, Initial::Fixed)
}

/// Whether sensenet would evaluate this default rather than store it.
pub fn is_template(text: &str) -> bool {
    text.contains("@@") || text.contains("[Script:")
}

pub fn filled(text: &Option<String>) -> Option<String> {
    text.clone().filter(|text| !text.is_empty())
}
