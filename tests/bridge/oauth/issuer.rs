//! An issuer on loopback that publishes the keys which a test signs with.

use std::sync::{Arc, Mutex};

use actix_web::HttpResponse;
use aws_lc_rs::{
    encoding::AsDer,
    rsa,
    signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair},
};
use jsonwebtoken::{Algorithm, EncodingKey, Header, get_current_timestamp, jwk::Jwk};
use serde_json::{Value, json};

use crate::support::{Setup, StandIn};

pub const AUDIENCE: &str = "https://cms.example.com/bridge/mcp";

pub struct Key {
    pub id: &'static str,
    pub algorithm: Algorithm,
    pub private: EncodingKey,
}

impl Key {
    pub fn elliptic(id: &'static str) -> Self {
        let pair = EcdsaKeyPair::generate(&ECDSA_P256_SHA256_FIXED_SIGNING).unwrap();
        let private = EncodingKey::from_ec_der(pair.to_pkcs8v1().unwrap().as_ref());
        Self { id, algorithm: Algorithm::ES256, private }
    }

    pub fn rsa(id: &'static str) -> Self {
        const PKCS8_WRAPPER_BYTES: usize = 26;
        let der = rsa::KeyPair::generate(rsa::KeySize::Rsa2048).unwrap().as_der().unwrap();
        let private = EncodingKey::from_rsa_der(&der.as_ref()[PKCS8_WRAPPER_BYTES..]);
        Self { id, algorithm: Algorithm::RS256, private }
    }

    pub fn public(&self) -> Value {
        let mut key = json!(Jwk::from_encoding_key(&self.private, self.algorithm).unwrap());
        key["kid"] = self.id.into();
        key
    }

    pub fn sign(&self, claims: &Value) -> String {
        let mut header = Header::new(self.algorithm);
        header.kid = Some(self.id.to_owned());
        jsonwebtoken::encode(&header, claims, &self.private).unwrap()
    }
}

#[derive(Default)]
pub struct Published {
    pub keys: Vec<Value>,
    fetches: usize,
}

pub struct Issuer {
    pub name: String,
    pub published: Arc<Mutex<Published>>,
    _server: StandIn,
}

impl Issuer {
    pub fn start(metadata_path: &'static str, keys: Vec<Value>) -> Self {
        let published = Arc::new(Mutex::new(Published { keys, fetches: 0 }));
        let shared = Arc::clone(&published);
        let server = StandIn::start(move |request, _| {
            let url = format!("http://{}", request.connection_info().host());
            let mut published = shared.lock().unwrap();
            std::future::ready(if request.path() == metadata_path {
                let metadata =
                    json!({"issuer": format!("{url}/realm"), "jwks_uri": format!("{url}/keys")});
                HttpResponse::Ok().json(metadata)
            } else if request.path() == "/keys" {
                published.fetches += 1;
                HttpResponse::Ok().json(json!({"keys": published.keys}))
            } else {
                HttpResponse::NotFound().finish()
            })
        });
        Self { name: format!("{}/realm", server.url), published, _server: server }
    }

    pub fn with_openid(keys: Vec<Value>) -> Self {
        Self::start("/realm/.well-known/openid-configuration", keys)
    }

    pub fn setup(&self) -> Setup {
        Setup::new()
            .set("server.public_url", "https://cms.example.com/bridge")
            .set("oauth.issuer", &self.name)
            .set("callers.assistant.subject", "user-1")
            .set("callers.assistant.user", "editor")
    }

    pub fn claims(&self) -> Value {
        json!({"iss": self.name, "aud": AUDIENCE, "sub": "user-1", "exp": get_current_timestamp() + 3600})
    }

    pub fn fetches(&self) -> usize {
        self.published.lock().unwrap().fetches
    }
}
