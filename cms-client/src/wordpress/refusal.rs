//! What WordPress's refusals mean. Its own messages are translated, and may quote content, so only
//! their codes are passed on.

use http::header::LOCATION;
use serde_json::Value as Json;

use crate::{Error, http::Reply};

const APPLICATION_PASSWORD_CHARS: usize = 24;

pub struct Refusal {
    status: u16,
    code: String,
    body: Json,
}

/// A plugin's file that was saved with a byte order mark puts one before every reply.
pub fn json_of(reply: &Reply) -> Option<Json> {
    serde_json::from_str(str::from_utf8(&reply.body).ok()?.trim_start_matches('\u{feff}')).ok()
}

fn word(text: &str) -> String {
    text.chars().filter(|it| it.is_ascii_alphanumeric() || "_-".contains(*it)).take(60).collect()
}

impl Refusal {
    /// `None` unless WordPress itself has refused the request.
    pub fn of(reply: &Reply) -> Option<Self> {
        let body = json_of(Some(reply).filter(|it| !it.status.is_success())?)?;
        Some(Self { status: reply.status.as_u16(), code: word(body["code"].as_str()?), body })
    }

    /// Arguments are checked before the user is, so a list of drafts fails for its `status`.
    pub fn is_of_login(&self) -> bool {
        self.status == 401 || self.body["data"]["details"]["status"]["data"]["status"] == 401
    }

    /// Whether an upload failed for its folder. Such a message names the path in any language.
    pub fn is_of_upload_folder(&self) -> bool {
        self.code == "rest_upload_sideload_error"
            && self.body["message"].as_str().is_some_and(|message| message.contains('/'))
    }

    pub fn of_meta(&self) -> Option<Error> {
        let named = self.body["message"].as_str().and_then(|it| it.split_once("meta."));
        let named = named.and_then(|(_, rest)| rest.split([' ', '[']).next());
        let key = self.body["data"]["key"].as_str().or(named).map(word);
        let detail = format!("WordPress refused the value for {} ({}).", key?, self.code);
        (self.code != "rest_invalid_param").then(|| match self.status {
            403 => Error::forbidden(detail),
            _ => Error::invalid(detail),
        })
    }

    pub fn explain(&self) -> Error {
        let code = self.code.as_str();
        match (code, self.status) {
            ("rest_trash_not_supported", _) => Error::unsupported(
                "The item was not deleted, since the site's trash is switched off. An admin can \
                 destroy it with permanent and expectedRevision.",
            ),
            ("rest_already_trashed", _) => Error::conflict("The item is in the trash already."),
            ("term_exists" | "duplicate_term_slug", _) => Error::conflict(
                "Another term has that name or that DisplayName. Use it, or choose another.",
            ),
            ("empty_content", _) => {
                Error::invalid("WordPress needs a DisplayName, a Body or an Excerpt.")
            }
            ("rest_upload_no_data", _) => Error::invalid("WordPress takes no empty file."),
            ("rest_upload_file_too_big" | "rest_upload_limited_space", _) => {
                Error::too_large("The site does not take a file of that size.")
            }
            _ if code.starts_with("rest_upload_") => Error::invalid(
                "WordPress did not store the file. It takes only some kinds, such as pictures, PDF, \
                 Office and .txt files, and only if the bytes fit the name's ending. If this one \
                 does, check that the site's uploads folder can be written.",
            ),
            ("rest_invalid_param", _) => {
                let names = self.body["data"]["params"].as_object().into_iter().flatten();
                let names: Vec<_> = names.map(|(name, _)| word(name)).collect();
                Error::invalid(format!("WordPress refused the value for {}.", names.join(", ")))
            }
            ("rest_no_route", _) => Error::failed(
                "WordPress does not serve a route that the bridge needs. A plugin may have switched \
                 it off.",
            ),
            (_, 403) => Error::forbidden(format!(
                "Your WordPress user may not do that ({code}). Ask an administrator for a higher role."
            )),
            (_, 404) => Error::not_found("WordPress has no such item, or no longer has it."),
            (_, 429) => {
                Error::unavailable("WordPress limits the rate of requests. Try again later.")
            }
            (_, 400..500) => Error::invalid(format!("WordPress refused the request ({code}).")),
            _ => Error::failed(format!("WordPress failed ({code}). Its error log may say why.")),
        }
    }
}

/// For a reply that is not WordPress's own.
pub fn by_status(reply: &Reply) -> Error {
    match reply.status.as_u16() {
        300..400 => {
            let target = reply.headers.get(LOCATION).and_then(|it| it.to_str().ok());
            let target = target.and_then(|it| url::Url::parse(it).ok());
            let place = target.map_or("another address".to_owned(), |url| {
                let path = url.path().trim_end_matches("index.php");
                format!("{}{path:.100}", url.origin().ascii_serialization())
            });
            Error::failed(format!(
                "wordpress.url answers with a redirect to {place}. The bridge follows none, since \
                 that would pass the password on. Set wordpress.url to the site's final address."
            ))
        }
        413 => Error::too_large(
            "The web server in front of WordPress does not take a request that large. Raise its \
             limit on request bodies.",
        ),
        status @ (429 | 502..=504) => Error::unavailable(format!(
            "WordPress is not taking requests (HTTP {status}). Try again in a moment."
        )),
        status => Error::failed(format!(
            "The web server answered HTTP {status} in place of WordPress. Check wordpress.url, and \
             that no firewall or password prompt blocks index.php?rest_route=."
        )),
    }
}

pub fn unreadable() -> Error {
    Error::failed(
        "The reply is not that of WordPress's REST API. Check that wordpress.url is the site's \
         address, and that no plugin or cache changes or blocks the API.",
    )
}

/// WordPress takes a caller with a wrong password for a visitor, and never says why.
pub fn not_logged_in(password: Option<&str>, takes_passwords: bool, is_https: bool) -> Error {
    let has_right_form = |password: &str| {
        let mut letters = password.chars().filter(|it| *it != ' ');
        letters.clone().count() == APPLICATION_PASSWORD_CHARS
            && letters.all(|it| it.is_ascii_alphanumeric())
    };
    let cause = match password {
        None => "Set api_key to the login name, a colon and an application password",
        Some(_) if !takes_passwords && !is_https => {
            "It takes no application password over plain HTTP. Use https:// in wordpress.url"
        }
        Some(_) if !takes_passwords => {
            "Application passwords are switched off on the site, or it does not know that it is \
             served over HTTPS. Look at its security plugins and its proxy"
        }
        Some(password) if !has_right_form(password) => {
            "The api_key holds no application password, and the login password does not work \
             here. Make one in WordPress under Users, Profile, Application Passwords"
        }
        Some(_) => {
            "Either the login name or the application password is wrong or revoked, or the host \
             drops the Authorization header. WordPress tests that under Tools, Site Health"
        }
    };
    Error::failed(format!("WordPress takes the caller for a visitor. {cause}."))
}
