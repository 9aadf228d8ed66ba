//! Which JWTs get in.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use jsonwebtoken::{Algorithm, EncodingKey, get_current_timestamp};
use serde_json::{Value, json};

use super::issuer::{AUDIENCE, Issuer, Key};
use crate::{
    clients::stream,
    support::{Bridge, eventually},
};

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

#[tokio::test]
async fn scopes_are_advertised_and_a_token_must_carry_them() {
    let key = Key::elliptic("k");
    let issuer = Issuer::with_openid(vec![key.public()]);
    let bridge =
        issuer.setup().set("oauth.scopes", "api://bridge/access cms profile").start().await;
    let metadata = bridge.get("/.well-known/oauth-protected-resource/mcp").await.json();
    assert_eq!(metadata["scopes_supported"], json!(["api://bridge/access", "cms", "profile"]));
    let scope = r#"scope="api://bridge/access cms profile""#;
    assert!(bridge.post("/mcp", "{}").await.header("www-authenticate").contains(scope));

    let token = |more: Value| {
        let mut claims = issuer.claims();
        claims.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        key.sign(&claims)
    };
    for carried in [
        json!({"scope": "openid api://bridge/access cms"}),
        json!({"scp": "access cms"}),
        json!({"scp": ["access", "cms"]}),
        json!({"roles": ["access"], "scope": "cms"}),
    ] {
        assert!(gets_in(&bridge, &token(carried.clone())).await, "{carried}");
    }
    for carried in
        [json!({}), json!({"scp": "access"}), json!({"scope": "cms api://other/access accessible"})]
    {
        let response = bridge.with_token(&token(carried)).post("/mcp", "{}").await;
        assert!(response.refusal(403, "forbidden").contains("lacks the scope"));
        let challenge = response.header("www-authenticate");
        assert!(
            challenge.contains("insufficient_scope") && challenge.contains(scope),
            "{challenge}"
        );
    }
}

#[tokio::test]
async fn another_claim_can_name_the_subject() {
    let key = Key::elliptic("k");
    let issuer = Issuer::with_openid(vec![key.public()]);
    let bridge = issuer.setup().set("oauth.subject_claim", "client_id").start().await;
    let mut claims = issuer.claims();
    assert!(!gets_in(&bridge, &key.sign(&claims)).await);
    claims["client_id"] = claims.as_object_mut().unwrap().remove("sub").unwrap();
    assert!(gets_in(&bridge, &key.sign(&claims)).await);
}
