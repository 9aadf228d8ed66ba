//! Lays the file, the environment and the flags over the defaults.

use std::path::PathBuf;

use anyhow::{Result, anyhow, bail};
use cms_client::suggestion;
use config::{Config, ConfigError, Environment, Source, Value, ValueKind};

use super::{
    Settings,
    file::{self, Table},
};

const PREFIX: &str = "CMS_BRIDGE";
/// The sections whose keys are names that the user chose.
const NAMED: [&str; 3] = ["callers", "groups", "webhooks"];

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Settings")]
pub struct Flags {
    /// A settings file: TOML, JSON or YAML
    #[arg(long, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// The port to listen on; 0 takes a free one [default: 8080]
    #[arg(long, global = true)]
    pub port: Option<u16>,
    /// The local caller's role [default: editor]
    #[arg(long, global = true, ignore_case = true, value_parser = ["reader", "editor", "admin"])]
    pub role: Option<String>,
    /// Whether the local caller's writes wait for an approval [default: direct]
    #[arg(long, global = true, ignore_case = true, value_parser = ["direct", "propose", "confirm"])]
    pub writes: Option<String>,
    /// Refuse every write, whatever the role
    #[arg(long, global = true)]
    pub read_only: bool,
    /// The toolsets to offer [default: content,versions,changes,sets,users,docs]
    #[arg(long, global = true, value_name = "A,B", value_delimiter = ',')]
    pub toolsets: Option<Vec<String>>,
    /// Take an empty CMS_BRIDGE_ variable as not set, for a launcher that sets them all
    #[arg(long, global = true)]
    pub skip_empty_variables: bool,
}

impl Flags {
    /// Whether a variable with this value counts as not set.
    pub fn skips(&self, value: &str) -> bool {
        self.skip_empty_variables && value.trim().is_empty()
    }

    /// The flags that give another command these settings, from any folder.
    pub fn repeated(&self) -> Result<Vec<String>> {
        let config = self.config.as_deref().map(std::path::absolute).transpose()?;
        let valued = [
            ("--config", config.map(|file| file.display().to_string())),
            ("--role", self.role.clone()),
            ("--writes", self.writes.clone()),
            ("--toolsets", self.toolsets.as_ref().map(|toolsets| toolsets.join(","))),
        ];
        let valued = valued.into_iter().filter_map(|(flag, value)| Some([flag.into(), value?]));
        let switches = [
            ("--read-only", self.read_only),
            ("--skip-empty-variables", self.skip_empty_variables),
        ];
        let switches =
            switches.into_iter().filter(|(_, is_on)| *is_on).map(|(flag, _)| flag.into());
        Ok(valued.flatten().chain(switches).collect())
    }
}

impl Settings {
    pub fn load(flags: &Flags) -> Result<Self> {
        let file = flags.config.as_deref().map(file::read).transpose()?.unwrap_or_default();
        let environment = environment(&file, flags)?;
        // A later layer can replace a faulty section, and so hide that the section was not read.
        check_layer(&file, None)?;
        check_layer(&environment, Some(variable_of))?;
        let merged = Config::builder()
            .add_source(Layer(file))
            .add_source(Layer(environment))
            .set_override_option("server.port", flags.port)?
            .set_override_option("local.role", flags.role.clone())?
            .set_override_option("local.writes", flags.writes.clone())?
            .set_override_option("read_only", flags.read_only.then_some(true))?
            .set_override_option("toolsets", flags.toolsets.clone())?
            .build()?;
        let mut settings: Self =
            serde_path_to_error::deserialize(merged).map_err(|error| explain(error, None))?;
        for (kind, all) in [("callers", &mut settings.callers), ("groups", &mut settings.groups)] {
            all.iter_mut().for_each(|(name, entry)| entry.section = format!("{kind}.{name}"));
        }
        settings.check()?;
        if flags.skip_empty_variables {
            settings.check_keys_have_address()?;
        }
        Ok(settings)
    }
}

/// Tells where a setting came from, given its keys.
type Origin = fn(&[String]) -> Option<String>;

fn check_layer(layer: &Table, origin: Option<Origin>) -> Result<()> {
    let alone = Config::builder().add_source(Layer(layer.clone())).build()?;
    // serde would read a list as a section's values in order, and an empty list as its defaults.
    let named = NAMED.map(|section| (section, alone.get_table(section).unwrap_or_default()));
    let named = named.into_iter().flat_map(|(section, entries)| {
        entries.into_iter().map(move |(name, entry)| (format!("{section}.{name}"), entry))
    });
    let mut sections = alone.collect()?.into_iter().chain(named);
    let is_list = |(key, value): &(String, Value)| {
        matches!(value.kind, ValueKind::Array(_)) && key != "toolsets"
    };
    if let Some((key, _)) = sections.find(is_list) {
        bail!("{}: expected no list here", without_value(&key));
    }
    let read = serde_path_to_error::deserialize::<_, Settings>(alone);
    read.map(drop).map_err(|error| explain(error, origin))
}

#[derive(Clone, Debug)]
struct Layer(Table);

impl Source for Layer {
    fn clone_into_box(&self) -> Box<dyn Source + Send + Sync> {
        Box::new(self.clone())
    }

    fn collect(&self) -> Result<Table, ConfigError> {
        Ok(self.0.clone())
    }
}

/// Every value stays text, until a setting asks for a number.
fn environment(file: &Table, flags: &Flags) -> Result<Table> {
    let variables = Environment::with_prefix(PREFIX).prefix_separator("_").separator("__");
    let named = NAMED.map(|section| file.get(section).and_then(|it| it.clone().into_table().ok()));
    let mut table = Table::new();
    let variables =
        variables.collect().map_err(|_| anyhow!("a {PREFIX}_ variable is not UTF-8"))?;
    for (key, value) in variables {
        if flags.skips(&value.to_string()) {
            continue;
        }
        let mut keys: Vec<&str> = key.split('.').collect();
        if let [section, name, ..] = keys.as_mut_slice()
            && let Some(Some(named)) =
                NAMED.iter().position(|it| it == section).map(|at| &named[at])
            && let Some(own) = named.keys().find(|own| as_variable(own) == as_variable(name))
        {
            *name = own;
        }
        if insert(&mut table, &keys, value).is_none() {
            bail!(
                "{}: the environment sets this both as one value and as a section. Check the \
                 {PREFIX}_ variables",
                keys[0]
            );
        }
    }
    Ok(table)
}

/// A name as it is spelled within the name of an environment variable.
pub(super) fn as_variable(name: &str) -> String {
    name.to_uppercase().replace(|character: char| !character.is_alphanumeric(), "_")
}

/// `None` if another value is in the way.
fn insert(table: &mut Table, keys: &[&str], value: Value) -> Option<()> {
    match keys {
        [] => None,
        [key] => table.insert((*key).to_owned(), value).is_none().then_some(()),
        [key, inner_keys @ ..] => {
            let section = table.entry((*key).to_owned()).or_insert_with(|| Table::new().into());
            let ValueKind::Table(inner) = &mut section.kind else { return None };
            insert(inner, inner_keys, value)
        }
    }
}

/// Names the setting and what it needs, but not the value that it has: that may be a secret in
/// the wrong place.
fn explain(
    error: serde_path_to_error::Error<ConfigError>,
    origin: Option<Origin>,
) -> anyhow::Error {
    let keys = error.path().iter().map(|key| without_value(&key.to_string()).to_owned());
    let keys: Vec<String> = keys.collect();
    let setting = keys.join(".") + &origin.and_then(|origin| origin(&keys)).unwrap_or_default();

    let mut cause = error.into_inner();
    while let ConfigError::At { error, .. } = cause {
        cause = *error;
    }
    let message = match cause {
        ConfigError::Type { expected, .. } => format!("expected {expected}"),
        other => other.to_string(),
    };
    let expected = message.rsplit_once(", expected ").map_or("", |(_, expected)| expected);
    if message.starts_with("unknown field") {
        let known = expected.split('`').skip(1).step_by(2);
        let hint = suggestion(keys.last().map_or("", String::as_str), known);
        anyhow!("there is no setting {setting}. {hint}")
    } else if expected.starts_with("struct") || expected == "a map" {
        anyhow!("{setting}: expected a section with keys of its own")
    } else if expected.starts_with("a nonzero") {
        anyhow!("{setting}: expected 1 or more")
    } else if message.starts_with("invalid") {
        anyhow!("{setting}: expected {expected}")
    } else {
        anyhow!("{setting}: {message}")
    }
}

/// YAML reads `{token:abc}`, with no space, as one key.
fn without_value(key: &str) -> &str {
    key.split([':', '=', ' ']).next().unwrap_or_default()
}

fn variable_of(keys: &[String]) -> Option<String> {
    let keys: Vec<String> = keys.iter().map(|key| as_variable(key)).collect();
    let own = format!("{PREFIX}_{}", keys.join("__"));
    let mut names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    let name = names.find(|name| {
        let rest = name.to_uppercase().strip_prefix(&own).map(String::from);
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with("__"))
    })?;
    Some(format!(" (from {name})"))
}
