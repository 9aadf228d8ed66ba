//! Reads single settings. An error here never repeats a value that could be a secret.

use std::net::IpAddr;

use base64::{Engine, engine::general_purpose::STANDARD_PAD_INDIFFERENT};
use cms_client::RepoPath;
use config::{Value, ValueKind};
use secrecy::{SecretSlice, SecretString};
use serde::{
    Deserialize, Deserializer,
    de::{self, DeserializeOwned, Error, IntoDeserializer, value::StrDeserializer},
};
use url::Url;

pub fn comma_separated(text: &str) -> impl Iterator<Item = &str> {
    text.split(',').map(str::trim).filter(|entry| !entry.is_empty())
}

/// One of an enum's lower-case names, in any letter case.
pub fn word<T: DeserializeOwned>(raw: &str) -> Result<T, String> {
    let raw: String = raw.trim().to_lowercase().chars().take(20).collect();
    T::deserialize(StrDeserializer::<de::value::Error>::new(&raw))
        .map_err(|error| error.to_string().replace("variant", "value"))
}

/// Whether a host name or address can only mean this machine.
pub fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost")
        || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
}

pub fn one_word<'de, D: Deserializer<'de>, T: DeserializeOwned>(from: D) -> Result<T, D::Error> {
    word(&String::deserialize(from)?).map_err(Error::custom)
}

pub fn some_word<'de, D: Deserializer<'de>, T: DeserializeOwned>(
    from: D,
) -> Result<Option<T>, D::Error> {
    one_word(from).map(Some)
}

pub fn words<'de, D: Deserializer<'de>, T: DeserializeOwned>(from: D) -> Result<Vec<T>, D::Error> {
    list(from, word)
}

/// Reads a whole number. `config` itself would round a fraction, and read `off` as 0.
pub fn whole<'de, D: Deserializer<'de>, T: DeserializeOwned>(from: D) -> Result<T, D::Error> {
    let number = Value::deserialize(from)?.to_string().trim().parse::<u64>();
    let number = number.map_err(|_| Error::custom("expected an integer of 0 or more"))?;
    T::deserialize(number.into_deserializer())
}

pub fn some_whole<'de, D: Deserializer<'de>, T: DeserializeOwned>(
    from: D,
) -> Result<Option<T>, D::Error> {
    Option::<Value>::deserialize(from)?.map(whole).transpose().map_err(Error::custom)
}

pub fn roots<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<RepoPath>, D::Error> {
    let roots = list(from, parse_path)?;
    if roots.is_empty() {
        return Err(Error::custom("name at least one path, such as /Root/Content"));
    }
    Ok(roots)
}

/// OAuth itself sets scopes apart with spaces, so those count as commas do.
pub fn scopes<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    let entries = list(from, |raw| {
        let is_allowed = |byte| matches!(byte, b' '..=b'~') && !matches!(byte, b'"' | b'\\');
        let entry = raw.bytes().all(is_allowed).then(|| raw.to_owned());
        entry
            .ok_or_else(|| "a scope has only ASCII letters, digits and signs, and no quotes".into())
    })?;
    Ok(entries.iter().flat_map(|entry| entry.split_whitespace()).map(String::from).collect())
}

pub fn repository_path<'de, D: Deserializer<'de>>(from: D) -> Result<Option<RepoPath>, D::Error> {
    parse_path(&String::deserialize(from)?).map(Some).map_err(Error::custom)
}

fn parse_path(raw: &str) -> Result<RepoPath, String> {
    raw.parse().map_err(|error: cms_client::Error| error.detail)
}

/// Reads origins, and normalises each to the form of an `Origin` header.
pub fn origins<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    list(from, |raw| match Url::parse(raw) {
        Ok(url) if url.has_host() && url.path().len() <= 1 && !raw.contains('*') => {
            let origin = &url[url::Position::BeforeHost..url::Position::AfterPort];
            Ok(format!("{}://{origin}", url.scheme()))
        }
        _ => Err("name each origin in full and with no path, as in https://app.example.com".into()),
    })
}

pub fn address<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Url>, D::Error> {
    exact_text(from)?.map(|raw| parse_address(&raw)).transpose().map_err(Error::custom)
}

fn web_address(raw: &str) -> Result<Url, &'static str> {
    let url = Url::parse(raw).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or("give a full address that starts with https:// or http://")
}

/// Addresses are shown in messages, so one that could hold a secret is refused.
pub fn parse_address(raw: &str) -> Result<Url, &'static str> {
    let url = web_address(raw)?;
    let has_extras = url.query().is_some() || url.fragment().is_some();
    if has_extras || !url.username().is_empty() || url.password().is_some() {
        return Err("give the address with no user name, password, query or fragment");
    }
    Ok(url)
}

/// An address that is never shown, so that it may hold a token.
pub fn secret_address<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Url>, D::Error> {
    exact_text(from)?.map(|raw| web_address(&raw)).transpose().map_err(Error::custom)
}

/// A secret of Standard Webhooks. Their libraries take it with or without its prefix.
pub fn signing_key<'de, D: Deserializer<'de>>(
    from: D,
) -> Result<Option<SecretSlice<u8>>, D::Error> {
    let decode = |raw: String| {
        let key = STANDARD_PAD_INDIFFERENT.decode(raw.strip_prefix("whsec_").unwrap_or(&raw)).ok();
        key.filter(|key| !key.is_empty()).map(SecretSlice::from).ok_or_else(|| {
            Error::custom("give whsec_ and then base64, as from `openssl rand -base64 32`")
        })
    };
    exact_text(from)?.map(decode).transpose()
}

pub fn secret<'de, D: Deserializer<'de>>(from: D) -> Result<Option<SecretString>, D::Error> {
    Ok(exact_text(from)?.map(SecretString::from))
}

/// An empty text is refused, since it is mostly a variable that was never set. Taken as absent,
/// it would fall back to something with more rights.
pub fn exact_text<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    match Value::deserialize(from)?.kind {
        ValueKind::Nil => Ok(None),
        ValueKind::String(text) if text.trim().is_empty() => {
            Err(Error::custom("it is empty. Give it a value, or leave it out"))
        }
        ValueKind::String(text) => Ok(Some(text.trim().to_owned())),
        whole @ (ValueKind::I64(_) | ValueKind::U64(_)) => Ok(Some(whole.to_string())),
        _ => Err(Error::custom("it must be text. Put it in quotes")),
    }
}

/// A list. The environment has only text, so that can be JSON or have commas between the entries.
fn list<'de, D: Deserializer<'de>, T>(
    from: D,
    parse: impl Fn(&str) -> Result<T, String>,
) -> Result<Vec<T>, D::Error> {
    let entries: Option<Vec<String>> = match Value::deserialize(from)?.kind {
        ValueKind::Array(entries) => entries.into_iter().map(|it| it.into_string().ok()).collect(),
        ValueKind::String(text) if text.trim_start().starts_with('[') => {
            serde_json::from_str(&text).ok()
        }
        ValueKind::String(text) => Some(comma_separated(&text).map(String::from).collect()),
        _ => None,
    };
    let entries = entries.ok_or_else(|| Error::custom("expected a list of texts"))?;
    entries.iter().map(|entry| parse(entry).map_err(Error::custom)).collect()
}
