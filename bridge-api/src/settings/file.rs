//! Reads a settings file into a table.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use config::{FileFormat, Format, Map, Value, ValueKind};
use yaml_rust2::{
    Event, Yaml, YamlLoader,
    parser::{MarkedEventReceiver, Parser},
    scanner::{Marker, TScalarStyle},
};

use crate::input;

pub type Table = Map<String, Value>;

/// What ASP.NET itself and its usual loggers keep in an `appsettings.json`.
const ASP_NET_SECTIONS: [&str; 14] = [
    "$schema",
    "AllowedHosts",
    "ApplicationInsights",
    "Authentication",
    "ConnectionStrings",
    "DetailedErrors",
    "ForwardedHeaders",
    "HostOptions",
    "https_port",
    "Kestrel",
    "Logging",
    "NLog",
    "Serilog",
    "Urls",
];

const LOCAL_PATHS: [&[&str]; 5] = [
    &["data_dir"],
    &["embedded", "types_file"],
    &["sensenet", "ca_file"],
    &["wordpress", "ca_file"],
    &["packs", "dir"],
];

pub fn read(file: &Path) -> Result<Table> {
    let text = input::read_text(file)?;
    let extension = file.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let (language, parsed) = match extension.as_str() {
        "toml" => ("TOML", FileFormat::Toml.parse(None, &text)),
        // ASP.NET allows comments and trailing commas, and so does JSON5.
        "json" => ("JSON", json5::from_str(&text).map(from_appsettings).map_err(Into::into)),
        "yaml" | "yml" => ("YAML", parse_yaml(&text)),
        _ => bail!("{} must end in .toml, .json, .yaml or .yml", file.display()),
    };
    // A parser's own message quotes the line, and the line may hold a key.
    let mut table = parsed.map_err(|error| {
        let place = line_in(&error.to_string()).map(|line| format!(" at line {line}"));
        anyhow!(
            "{} is not a valid {language} settings file{}. Look for a missing quote or bracket, \
             a key that is there twice, or a tab or non-breaking space",
            file.display(),
            place.unwrap_or_default()
        )
    })?;
    let folder = std::path::absolute(file)?.parent().map(PathBuf::from).unwrap_or_default();
    LOCAL_PATHS.iter().for_each(|keys| anchor(&mut table, keys, &folder));
    Ok(table)
}

fn line_in(message: &str) -> Option<u32> {
    let (_, rest) = message.lines().next()?.rsplit_once(" line ")?;
    rest.split(|character: char| !character.is_ascii_digit()).next()?.parse().ok()
}

/// A path in the file starts at the file's folder, since MCP clients start the bridge anywhere.
fn anchor(table: &mut Table, keys: &[&str], folder: &Path) {
    let Some((key, inner_keys)) = keys.split_first() else { return };
    match table.get_mut(*key).map(|value| &mut value.kind) {
        Some(ValueKind::Table(inner)) => anchor(inner, inner_keys, folder),
        Some(ValueKind::String(path)) if inner_keys.is_empty() && !path.is_empty() => {
            let anchored = match (Path::new(path).strip_prefix("~"), std::env::home_dir()) {
                (Ok(rest), Some(home)) => home.join(rest),
                _ => folder.join(&*path),
            };
            *path = anchored.to_string_lossy().into_owned();
        }
        _ => {}
    }
}

/// Gives SensoryBridge's two settings their names here. ASP.NET ignores the letter case of keys.
fn from_appsettings(mut table: Table) -> Table {
    table.retain(|key, _| !ASP_NET_SECTIONS.iter().any(|own| own.eq_ignore_ascii_case(key)));
    let mut sensenet = Table::new();
    table.retain(|section, value| match &value.kind {
        ValueKind::Table(entries) if section.eq_ignore_ascii_case("sensenet") => {
            sensenet.extend(entries.clone().into_iter().filter_map(|(key, value)| {
                match key.to_lowercase().as_str() {
                    "serviceurl" => Some(("url".to_owned(), value)),
                    "apikey" if value.to_string().is_empty() => None,
                    "apikey" => Some(("api_key".to_owned(), value)),
                    _ => Some((key, value)),
                }
            }));
            false
        }
        _ => true,
    });
    if !sensenet.is_empty() {
        table.insert("sensenet".to_owned(), sensenet.into());
    }
    table
}

/// Reads every scalar as text, since YAML would read the token `007` as the number 7.
fn parse_yaml(text: &str) -> Result<Table, Box<dyn std::error::Error + Send + Sync>> {
    struct AsText(YamlLoader);
    impl MarkedEventReceiver for AsText {
        fn on_event(&mut self, mut event: Event, place: Marker) {
            if let Event::Scalar(text, style @ TScalarStyle::Plain, ..) = &mut event
                && !matches!(text.as_str(), "" | "~" | "null")
            {
                *style = TScalarStyle::DoubleQuoted;
            }
            self.0.on_event(event, place);
        }
    }
    // Only `load_from_str` reports a duplicate key, so the text is loaded twice.
    YamlLoader::load_from_str(text)?;
    let mut loader = AsText(YamlLoader::default());
    Parser::new_from_str(text).load(&mut loader, true)?;
    match loader.0.documents() {
        [] | [Yaml::Null] => Ok(Table::new()),
        [document] => {
            let mut table = from_yaml(document).into_table().map_err(|_| "not a table")?;
            // A section whose keys are all commented out reads as null.
            for (_, value) in table.iter_mut().filter(|(key, _)| document[key.as_str()].is_null()) {
                *value = Table::new().into();
            }
            Ok(table)
        }
        _ => Err("several documents".into()),
    }
}

fn from_yaml(yaml: &Yaml) -> Value {
    match yaml {
        Yaml::String(text) => text.as_str().into(),
        Yaml::Array(entries) => entries.iter().map(from_yaml).collect::<Vec<_>>().into(),
        Yaml::Hash(entries) => {
            let entry = |(key, value)| (from_yaml(key).to_string(), from_yaml(value));
            entries.iter().map(entry).collect::<Table>().into()
        }
        // A key with nothing after it.
        _ => "".into(),
    }
}
