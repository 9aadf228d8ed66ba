//! SIGHUP.

use serde_json::{Value, json};

use crate::{
    clients::stream::{Events, Stream, Transport, call},
    support::{Bridge, Setup, eventually},
};

fn caller(token: &str, role: &str) -> Value {
    json!({"token": token, "role": role, "user": "admin"})
}

fn write(setup: &Setup, settings: Value) -> String {
    let mut all = json!({"data_dir": setup.data_dir(), "server": {"port": 0}});
    all.as_object_mut().unwrap().extend(settings.as_object().unwrap().clone());
    setup.write("bridge.json", all.to_string()).display().to_string()
}

async fn start(callers: Value) -> Bridge {
    let setup = Setup::new();
    setup.start_with(&["serve", "--config", &write(&setup, json!({"callers": callers}))]).await
}

/// Gives what the bridge logs of it.
async fn reload(bridge: &Bridge, settings: Value) -> String {
    write(&bridge.setup, settings);
    let known = bridge.log().len();
    bridge.signal("HUP");
    let said = async || {
        Some(bridge.log().split_off(known)).filter(|new| new.contains("callers and groups"))
    };
    eventually("the settings are read", said).await
}

#[tokio::test]
async fn callers_come_go_and_change_without_a_restart() {
    let stays = caller("stays", "reader");
    let bridge =
        start(json!({"a": stays, "b": caller("goes", "reader"), "c": caller("sinks", "editor")}))
            .await;
    let [a, b, c, d] = ["stays", "goes", "sinks", "comes"].map(|token| bridge.with_token(token));
    let mut kept =
        [Stream::open(&a, Transport::WebSocket).await, Stream::open(&a, Transport::Sse).await];
    let ended = [
        Stream::open(&b, Transport::WebSocket).await,
        Stream::open(&c, Transport::WebSocket).await,
    ];
    let events = Events::open(&c).await;

    reload(&bridge, json!({"callers": {"a": stays, "c": caller("sinks", "reader"), "d": caller("comes", "admin")}})).await;
    b.refused("unauthenticated", "ping", json!({})).await;
    assert_eq!(c.ok("server_info", json!({})).await["role"], "reader");
    assert_eq!(d.ok("server_info", json!({})).await["role"], "admin");
    let ping = call(1, "ping", json!({}));
    for stream in &mut kept {
        assert!(stream.ask(&ping).await["result"].is_object());
    }
    for mut stream in ended {
        stream.send(&ping).await;
        assert_eq!(stream.next().await, None);
    }
    c.post(&events.endpoint, &ping).await.refusal(404, "not_found");
}

#[tokio::test]
async fn a_faulty_file_changes_nothing() {
    let bridge = start(json!({"a": caller("old", "reader")})).await;
    let new = json!({"b": {"token": "new", "role": "editor"}});
    for (settings, said) in [
        (json!({"callers": {"b": caller("new", "boss")}}), "callers.b.role"),
        (json!({"callers": new}), "callers.b.user"),
        (json!({"callers": new, "sensenet": {"url": "http://127.0.0.1:1"}}), "the CMS has changed"),
        (json!({}), "removing the last"),
    ] {
        let logged = reload(&bridge, settings).await;
        assert!(logged.contains("stay as they were") && logged.contains(said), "{logged}");
        bridge.with_token("old").ok("ping", json!({})).await;
        bridge.with_token("new").refused("unauthenticated", "ping", json!({})).await;
        bridge.refused("unauthenticated", "ping", json!({})).await;
    }
}
