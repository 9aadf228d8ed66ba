//! Keys, retries, time-outs and a CMS that is down.

use std::{
    net::TcpListener,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    time::Duration,
};

use cms_client::{
    Content,
    ErrorKind::*,
    Files, Select,
    sensenet::{Sensenet, Server, Settings},
};
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio_rustls::{
    TlsAcceptor,
    rustls::{ServerConfig, crypto::aws_lc_rs, pki_types::PrivatePkcs8KeyDer},
};
use wiremock::{Mock, MockServer, matchers};

use crate::{stand_in::*, support::*};

const NEVER: Duration = Duration::from_secs(3600);
const WHO: &str = "GET /('Root')/GetCurrentUser";
const DELETE: &str = "POST /content(9)/Delete";

fn connect(settings: Settings) -> Sensenet {
    Server::new(settings).unwrap().as_user(Some(KEY.into()))
}

async fn eventually(mut holds: impl AsyncFnMut() -> bool) {
    let waiting = async {
        while !holds().await {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(120), waiting).await.unwrap();
}

#[tokio::test]
async fn the_key_travels_in_a_header_under_the_path_prefix() {
    let (server, timed) = (MockServer::start().await, Arc::new(AtomicUsize::new(0)));
    Mock::given(matchers::path("/cms/odata.svc/('Root')/GetCurrentUser"))
        .and(matchers::header("apikey", KEY))
        .respond_with(one(json!({"Id": 1, "Path": "/Root/IMS/BuiltIn/Portal/Admin"})))
        .mount(&server)
        .await;
    let counter = Arc::clone(&timed);
    let cms = connect(Settings {
        on_request: Some(Arc::new(move |_| _ = counter.fetch_add(1, SeqCst))),
        ..settings(&format!("{}/cms/odata.svc/", server.uri()))
    });
    assert_eq!(cms.about().await.unwrap().user.id, 1);
    assert_eq!(cms.repository(), format!("{}/cms", server.uri()));
    assert!(!server.received_requests().await.unwrap()[0].url.as_str().contains(KEY));
    assert_eq!(timed.load(SeqCst), 1);
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let (stand_in, elsewhere) = (StandIn::start().await, MockServer::builder().start().await);
    stand_in.on(WHO, status(307).insert_header("location", elsewhere.uri())).await;
    assert!(stand_in.cms.about().await.unwrap_err().detail.contains("redirect"));
    assert!(elsewhere.received_requests().await.unwrap().is_empty());
}

#[tokio::test]
async fn a_key_that_is_taken_for_visitor_is_an_error_wherever_nothing_is_found() {
    let stand_in = StandIn::start().await;
    stand_in.on(WHO, one(json!({"Id": 6, "Path": "/Root/IMS/BuiltIn/Portal/Visitor"}))).await;
    stand_in.on("GET /Root", list(0, [])).await;
    stand_in.on(DELETE, refusal(403, "Forbidden", "SenseNetSecurityException", "")).await;
    let (cms, root) = (&stand_in.cms, path("/Root/Content"));
    let errors = [
        cms.about().await.err(),
        cms.fresh_schema().await.err(),
        cms.get(&9.into(), &Select::Form, None).await.err(),
        cms.search(&under(&root), &first(5)).await.err(),
        cms.children(&9.into(), &[root], &first(5)).await.err(),
        cms.download(9, None, None).await.err(),
        cms.destroy(9).await.err(),
    ];
    for error in errors.map(Option::unwrap) {
        assert!(error.kind == Failed && error.detail.contains("api_key"), "{error}");
    }
}

#[tokio::test]
async fn a_read_is_repeated_after_a_gateway_failure_but_not_after_sensenets_own() {
    let stand_in = StandIn::start().await;
    stand_in.once(WHO, status(503)).await;
    assert_eq!(stand_in.cms.about().await.unwrap().user.id, ME);
    assert_eq!(stand_in.lines().await, [WHO, WHO]);

    stand_in.reset().await;
    stand_in.on(WHO, refusal(500, "NotSpecified", "NullReferenceException", "")).await;
    assert_eq!(kind(stand_in.cms.about().await), Failed);
    assert_eq!(stand_in.lines().await, [WHO]);
}

#[tokio::test]
async fn after_a_time_out_nothing_is_sent_again() {
    let stand_in = StandIn::start().await;
    stand_in.on(WHO, status(200).set_delay(NEVER)).await;
    stand_in.on(DELETE, status(204).set_delay(NEVER)).await;
    let impatient = || {
        connect(Settings { timeout: Duration::from_secs(1), ..settings(&stand_in.server.uri()) })
    };
    let (reader, writer) = (impatient(), impatient());
    let (read, written) = tokio::join!(reader.about(), writer.destroy(9));
    assert_eq!((kind(read), kind(written)), (Unavailable, OutcomeUnknown));
    assert_eq!(stand_in.asked().await.len(), 2);
}

#[tokio::test]
async fn a_write_that_a_gateway_fails_is_sent_once_and_its_outcome_is_unknown() {
    for code in [500, 502, 503, 504] {
        let stand_in = StandIn::start().await;
        stand_in.on(DELETE, status(code).set_body_string("<h1>Oops</h1>")).await;
        assert_eq!(kind(stand_in.cms.destroy(9).await), OutcomeUnknown);
        assert_eq!(stand_in.lines().await, [DELETE]);
    }
}

#[tokio::test]
async fn a_write_is_unsent_if_no_connection_is_made_and_unknown_if_it_breaks() {
    // The port stays bound, so that no other test gets it, but it takes no connections yet.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://{}", socket.local_addr().unwrap());
    assert_eq!(kind(connect(settings(&url)).destroy(9).await), Unavailable);

    let listener = socket.listen(8).unwrap();
    tokio::spawn(async move {
        while let Ok((mut connection, _)) = listener.accept().await {
            let _ = connection.read(&mut [0; 4096]).await;
        }
    });
    assert_eq!(kind(connect(settings(&url)).destroy(9).await), OutcomeUnknown);
}

#[tokio::test]
async fn while_sensenet_is_down_nothing_is_sent_and_then_it_recovers() {
    let stand_in = StandIn::start().await;
    Mock::given(matchers::any()).respond_with(status(503)).mount(&stand_in.server).await;
    eventually(async || {
        let before = stand_in.asked().await.len();
        assert_eq!(kind(stand_in.cms.about().await), Unavailable);
        stand_in.asked().await.len() == before
    })
    .await;
    assert_eq!(kind(stand_in.cms.destroy(9).await), Unavailable);
    assert!(!stand_in.lines().await.contains(&DELETE.to_owned()));

    stand_in.reset().await;
    eventually(async || stand_in.cms.about().await.is_ok()).await;
}

#[tokio::test]
async fn a_request_that_hangs_takes_one_connection_and_no_more() {
    let stand_in = StandIn::start_with(|settings| settings.connections = 2).await;
    stand_in.on(DELETE, status(204).set_delay(NEVER)).await;
    let has_asked = async |count| eventually(async || stand_in.asked().await.len() == count).await;
    let others = async {
        has_asked(1).await;
        assert!(stand_in.cms.about().await.is_ok());
        let third = async {
            has_asked(3).await;
            stand_in.cms.destroy(9).await
        };
        tokio::select! { refused = third => refused, _ = stand_in.cms.destroy(9) => panic!() }
    };
    let refused =
        tokio::select! { refused = others => refused, _ = stand_in.cms.destroy(9) => panic!() };
    assert!(refused.is_err_and(|error| error.kind == Unavailable && error.detail.contains("busy")));
    assert_eq!(stand_in.lines().await, [DELETE, WHO, DELETE]);
}

/// Serves one user over TLS. Gives the address and the certificate of the CA.
fn serve_https() -> (String, Vec<u8>) {
    let mut authority = rcgen::CertificateParams::default();
    authority.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
    authority.distinguished_name.push(rcgen::DnType::CommonName, "Private CA");
    let key = || rcgen::KeyPair::generate().unwrap();
    let authority = rcgen::CertifiedIssuer::self_signed(authority, key()).unwrap();
    let (own_key, own) = (key(), rcgen::CertificateParams::new(["127.0.0.1".to_owned()]).unwrap());
    let chain = vec![own.signed_by(&own_key, &authority).unwrap().der().clone()];
    let own_key = PrivatePkcs8KeyDer::from(own_key.serialize_der()).into();
    let config = ServerConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()));
    let config = config.with_safe_default_protocol_versions().unwrap();
    let config = config.with_no_client_auth().with_single_cert(chain, own_key);
    let acceptor = TlsAcceptor::from(Arc::new(config.unwrap()));

    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("https://{}", listener.local_addr().unwrap());
    listener.set_nonblocking(true).unwrap();
    let listener = tokio::net::TcpListener::from_std(listener).unwrap();
    tokio::spawn(async move {
        while let Ok((connection, _)) = listener.accept().await {
            let Ok(mut connection) = acceptor.accept(connection).await else { continue };
            let _ = connection.read(&mut [0; 4096]).await;
            let reply =
                "HTTP/1.0 200 OK\r\n\r\n{\"d\": {\"Id\": 1, \"Path\": \"/Root/IMS/Admin\"}}";
            let _ = connection.write_all(reply.as_bytes()).await;
            let _ = connection.shutdown().await;
        }
    });
    (url, authority.pem().into_bytes())
}

#[tokio::test]
async fn https_trusts_a_private_ca_only_when_it_is_given() {
    let ((url, authority), (_, another)) = (serve_https(), serve_https());
    let trusting = |pem: &[u8]| Settings { ca_pem: Some(pem.to_vec()), ..settings(&url) };
    assert_eq!(connect(trusting(&authority)).about().await.unwrap().user.id, 1);
    let error = connect(trusting(&another)).about().await.unwrap_err();
    assert!(error.kind == Unavailable && error.detail.contains("ca_file"), "{error}");
    assert_eq!(kind(Server::new(trusting(b"no certificate"))), Invalid);
}

#[tokio::test]
async fn the_connection_of_a_write_stays_open_after_its_time_out() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let cms = connect(Settings { timeout: Duration::from_millis(500), ..settings(&url) });
    let (outcome, accepted) = tokio::join!(cms.destroy(9), listener.accept());
    assert_eq!(kind(outcome), OutcomeUnknown);
    let (mut connection, mut request) = (accepted.unwrap().0, Vec::new());
    let hung_up =
        tokio::time::timeout(Duration::from_secs(1), connection.read_to_end(&mut request));
    assert!(hung_up.await.is_err());
    assert!(request.starts_with(b"POST /odata.svc/content(9)/Delete"));
}

#[tokio::test]
async fn the_clock_is_sensenets_and_never_ahead_of_it() {
    let server = MockServer::start().await;
    let user = one(json!({"Id": 1, "Path": "/Root/IMS/a"}));
    let reply = user.insert_header("date", "Wed, 01 Jan 2020 10:00:00 GMT");
    Mock::given(matchers::any()).respond_with(reply).mount(&server).await;
    let (cms, started) = (connect(settings(&server.uri())), std::time::Instant::now());
    cms.about().await.unwrap();
    let dated: jiff::Timestamp = "2020-01-01T10:00:00Z".parse().unwrap();
    let clock = cms.clock();
    assert!(dated - Duration::from_secs(1) < clock && clock < dated + started.elapsed());
}
