//! JWTs from an issuer on loopback.

use std::sync::{Arc, Mutex};

use actix_web::HttpResponse;
use aws_lc_rs::{
    encoding::AsDer,
    rsa,
    signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair},
};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use jsonwebtoken::{Algorithm, EncodingKey, Header, get_current_timestamp, jwk::Jwk};
use serde_json::{Value, json};

use crate::{
    clients::stream,
    support::{Bridge, Setup, StandIn, eventually},
};

const AUDIENCE: &str = "https://cms.example.com/bridge/mcp";

struct Key {
    id: &'static str,
    algorithm: Algorithm,
    private: EncodingKey,
}

impl Key {
    fn elliptic(id: &'static str) -> Self {
        let pair = EcdsaKeyPair::generate(&ECDSA_P256_SHA256_FIXED_SIGNING).unwrap();
        let private = EncodingKey::from_ec_der(pair.to_pkcs8v1().unwrap().as_ref());
        Self { id, algorithm: Algorithm::ES256, private }
    }

    fn rsa(id: &'static str) -> Self {
        const PKCS8_WRAPPER_BYTES: usize = 26;
        let der = rsa::KeyPair::generate(rsa::KeySize::Rsa2048).unwrap().as_der().unwrap();
        let private = EncodingKey::from_rsa_der(&der.as_ref()[PKCS8_WRAPPER_BYTES..]);
        Self { id, algorithm: Algorithm::RS256, private }
    }

    fn public(&self) -> Value {
        let mut key = json!(Jwk::from_encoding_key(&self.private, self.algorithm).unwrap());
        key["kid"] = self.id.into();
        key
    }

    fn sign(&self, claims: &Value) -> String {
        let mut header = Header::new(self.algorithm);
        header.kid = Some(self.id.to_owned());
        jsonwebtoken::encode(&header, claims, &self.private).unwrap()
    }
}

#[derive(Default)]
struct Published {
    keys: Vec<Value>,
    fetches: usize,
}

struct Issuer {
    name: String,
    published: Arc<Mutex<Published>>,
    _server: StandIn,
}

impl Issuer {
    fn start(metadata_path: &'static str, keys: Vec<Value>) -> Self {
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

    fn with_openid(keys: Vec<Value>) -> Self {
        Self::start("/realm/.well-known/openid-configuration", keys)
    }

    fn setup(&self) -> Setup {
        Setup::new()
            .set("server.public_url", "https://cms.example.com/bridge")
            .set("oauth.issuer", &self.name)
            .set("callers.assistant.subject", "user-1")
            .set("callers.assistant.user", "editor")
    }

    fn claims(&self) -> Value {
        json!({"iss": self.name, "aud": AUDIENCE, "sub": "user-1", "exp": get_current_timestamp() + 3600})
    }

    fn fetches(&self) -> usize {
        self.published.lock().unwrap().fetches
    }
}

async fn gets_in(bridge: &Bridge, token: &str) -> bool {
    let response = bridge.with_token(token).post("/mcp/tools/server_info", "").await;
    if response.status == 200 {
        return response.text().contains("\"assistant\"");
    }
    assert!(!response.refusal(401, "unauthenticated").contains(token));
    assert!(response.header("www-authenticate").contains(r#"error="invalid_token""#));
    false
}

#[tokio::test]
async fn a_good_token_gets_in_and_the_keys_are_fetched_once() {
    let (rsa, elliptic) = (Key::rsa("r"), Key::elliptic("e"));
    let keys = vec![json!({"kty": "future"}), rsa.public(), elliptic.public()];
    let issuer = Issuer::start("/.well-known/oauth-authorization-server/realm", keys);
    let bridge = issuer.setup().caller("script", "reader", &["/Root/Content"]).start().await;
    let mut for_several = issuer.claims();
    for_several["aud"] = json!(["other", AUDIENCE]);
    let tokens =
        [rsa.sign(&issuer.claims()), elliptic.sign(&issuer.claims()), rsa.sign(&for_several)];
    let outcomes =
        futures::future::join_all(tokens.iter().map(|token| gets_in(&bridge, token))).await;
    assert_eq!((outcomes, issuer.fetches()), (vec![true; 3], 1));
    bridge.as_caller("script").ok("ping", json!({})).await;
}

#[tokio::test]
async fn a_token_with_a_wrong_or_missing_claim_is_refused() {
    let key = Key::elliptic("k");
    let issuer = Issuer::with_openid(vec![key.public()]);
    let bridge = issuer.setup().start().await;
    assert!(gets_in(&bridge, &key.sign(&issuer.claims())).await);
    let wrong = [
        ("exp", json!(get_current_timestamp() - 30)),
        ("exp", json!("never")),
        ("nbf", json!(get_current_timestamp() + 3000)),
        ("aud", json!("https://other.example.com/mcp")),
        ("aud", json!([])),
        ("iss", json!("https://other.example.com")),
    ];
    for (claim, value) in wrong {
        let mut claims = issuer.claims();
        claims[claim] = value;
        assert!(!gets_in(&bridge, &key.sign(&claims)).await, "{claims}");
    }
    for subject in ["user-2", "assistant"] {
        let mut claims = issuer.claims();
        claims["sub"] = subject.into();
        let response = bridge.with_token(&key.sign(&claims)).post("/mcp", "{}").await;
        assert!(response.refusal(403, "forbidden").contains("no caller has the subject"));
        assert_eq!(response.header("www-authenticate"), "");
    }
    for claim in ["exp", "aud", "iss", "sub"] {
        let mut claims = issuer.claims();
        claims.as_object_mut().unwrap().remove(claim);
        assert!(!gets_in(&bridge, &key.sign(&claims)).await, "{claims}");
    }
}

#[tokio::test]
async fn a_token_that_the_issuer_did_not_sign_is_refused() {
    let (key, secret) = (Key::rsa("k"), b"a secret that the key set gives away");
    let shared = Key {
        id: "s",
        algorithm: Algorithm::HS256,
        private: EncodingKey::from_secret(secret).unwrap(),
    };
    let issuer = Issuer::with_openid(vec![key.public(), shared.public()]);
    let bridge = issuer.setup().start().await;
    let claims = issuer.claims();
    let encode = |part: &Value| URL_SAFE_NO_PAD.encode(part.to_string());
    assert!(gets_in(&bridge, &key.sign(&claims)).await);

    let forged = [
        format!("{}.{}.", encode(&json!({"alg": "none", "kid": "k"})), encode(&claims)),
        format!("{}.{}.", encode(&json!({"alg": "RS256", "kid": "k"})), encode(&claims)),
        Key::rsa("k").sign(&claims),
        shared.sign(&claims),
        Key { algorithm: Algorithm::RS384, ..key }.sign(&claims),
    ];
    for token in forged {
        assert!(!gets_in(&bridge, &token).await, "{token}");
    }
}

#[tokio::test]
async fn keys_rotate_without_a_restart_and_unknown_ones_do_not_flood_the_issuer() {
    let (old, new) = (Key::elliptic("old"), Key::elliptic("new"));
    let issuer = Issuer::with_openid(vec![old.public()]);
    let bridge = issuer.setup().start().await;
    let claims = issuer.claims();
    assert!(gets_in(&bridge, &old.sign(&claims)).await);

    issuer.published.lock().unwrap().keys = vec![new.public()];
    assert!(gets_in(&bridge, &new.sign(&claims)).await);
    for _ in 0..100 {
        assert!(!gets_in(&bridge, &old.sign(&claims)).await);
    }
    assert!(issuer.fetches() < 30, "{}", issuer.fetches());
    assert!(gets_in(&bridge, &new.sign(&claims)).await);
}

#[tokio::test]
async fn a_client_without_a_token_is_led_to_the_issuer_by_the_public_address() {
    let issuer = Issuer::with_openid(Vec::new());
    let bridge = issuer.setup().start().await;
    let link = "https://cms.example.com/bridge/.well-known/oauth-protected-resource/mcp";
    let challenge = format!(r#"Bearer realm="cms-bridge", resource_metadata="{link}""#);
    assert_eq!(bridge.post("/mcp", "{}").await.header("www-authenticate"), challenge);
    for (before, after) in [("/bridge", "/mcp"), ("", "/mcp"), ("", "/bridge/mcp"), ("", "")] {
        let path = format!("{before}/.well-known/oauth-protected-resource{after}");
        let metadata = bridge.get(&path).await.json();
        assert_eq!(metadata["resource"], AUDIENCE, "{path}");
        assert_eq!(metadata["authorization_servers"], json!([issuer.name]));
    }
}

#[tokio::test]
async fn doctor_tells_when_the_issuer_goes_by_another_name() {
    let issuer = Issuer::with_openid(vec![Key::elliptic("k").public()]);
    assert!(issuer.setup().run(&["doctor"]).await.success().contains("ok    oauth.issuer"));
    let misspelt = issuer.setup().set("oauth.issuer", format!("{}/", issuer.name));
    let output = misspelt.run(&["doctor"]).await;
    output.failure();
    assert!(output.stdout.contains(&format!("calls itself \"{}\"", issuer.name)), "{output:?}");
}

#[tokio::test]
async fn a_websocket_does_not_outlive_its_token() {
    let key = Key::elliptic("e");
    let issuer = Issuer::with_openid(vec![key.public()]);
    let bridge = issuer.setup().start().await;
    let socket = eventually("a socket opens with a token that is about to expire", async || {
        let mut claims = issuer.claims();
        claims["exp"] = get_current_timestamp().into();
        stream::try_socket(&bridge.with_token(&key.sign(&claims))).await
    });
    let mut stream = stream::Stream::WebSocket(Box::new(socket.await));
    eventually("the socket is closed", async || {
        stream.send(stream::request(1, "ping", json!({}))).await;
        stream.next().await.is_none().then_some(())
    })
    .await;
}

#[tokio::test]
async fn a_token_is_not_called_invalid_while_the_issuer_is_down() {
    let (key, proxy) = (Key::elliptic("e"), crate::support::Proxy::to("http://unused"));
    proxy.set(crate::support::Link::Down).await;
    let issuer = Issuer::with_openid(vec![key.public()]);
    let bridge = issuer.setup().set("oauth.issuer", &proxy.url).start().await;
    let answer = bridge.with_token(&key.sign(&issuer.claims())).post("/mcp/tools/ping", "").await;
    assert_eq!((answer.status, answer.header("retry-after")), (503, "1"));
}
