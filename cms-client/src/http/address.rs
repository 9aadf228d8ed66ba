//! The address of a CMS, in the one form that tells it from every other.

use std::net::IpAddr;

use http::{Uri, uri::Authority};
use url::Url;

use super::Product;
use crate::{Error, Result};

pub struct Address {
    pub origin: Uri,
    /// What follows the host, with no final slash.
    pub path: String,
    pub is_loopback: bool,
}

impl Address {
    pub fn parse(input: &str, product: &Product) -> Result<Self> {
        // The text is never quoted, since it may hold a secret.
        let refuse = |why: &str| Err(Error::invalid(format!("{}.url {why}.", product.section)));
        let url = Url::parse(input.trim()).ok();
        let url = url.filter(|url| matches!(url.scheme(), "http" | "https"));
        let origin = url.as_ref().and_then(|url| url.origin().ascii_serialization().parse().ok());
        let Some((url, origin)) = url.zip(origin) else {
            return refuse("is not a web address. Give one such as https://cms.example.com");
        };
        if !url.username().is_empty() || url.password().is_some() {
            return refuse("holds a user name or password. Leave it out, and set api_key");
        }
        if url.query().is_some() || url.fragment().is_some() {
            return refuse("has a part after ? or #. Leave it out; the key goes in api_key");
        }
        let mut prefix = url.path().trim_end_matches('/');
        for ending in product.address_endings {
            if prefix.to_ascii_lowercase().ends_with(ending) {
                prefix = prefix[..prefix.len() - ending.len()].trim_end_matches('/');
            }
        }
        let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        Ok(Self {
            origin,
            path: prefix.to_owned(),
            is_loopback: host == "localhost"
                || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback()),
        })
    }

    /// With the port, unless that is the scheme's own.
    pub fn host(&self) -> &str {
        self.origin.authority().map_or("", Authority::as_str)
    }

    pub fn base(&self) -> String {
        format!("{}://{}{}", self.origin.scheme_str().unwrap_or_default(), self.host(), self.path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(input: &str) -> Result<Address> {
        let (name, address_endings) = ("sensenet", &["/odata.svc"]);
        Address::parse(
            input,
            &Product { name, section: name, address_endings, accept: "", probe: "" },
        )
    }

    #[test]
    fn every_spelling_of_an_address_gives_one_form() {
        for input in ["/cms", "/cms/", "/cms/odata.svc", "/cms/OData.svc/"] {
            let address = parse(&format!(" HTTPS://Example.com:443{input}")).unwrap();
            assert_eq!(address.base(), "https://example.com/cms");
            assert_eq!((&*address.path, address.is_loopback), ("/cms", false));
            assert_eq!(address.origin, "https://example.com");
        }
    }

    #[test]
    fn loopback_is_known_by_name_and_by_number() {
        for input in ["http://localhost:5000", "http://127.0.0.2", "http://[::1]:80"] {
            assert!(parse(input).unwrap().is_loopback, "{input}");
        }
    }

    #[test]
    fn an_address_with_a_secret_is_refused_and_not_repeated() {
        for input in
            ["http://me:s3cret@host", "http://host?apikey=s3cret", "ftp://s3cret", "s3cret"]
        {
            let error = parse(input).err().unwrap();
            assert!(error.detail.contains("sensenet.url") && !error.detail.contains("s3cret"));
        }
    }
}
