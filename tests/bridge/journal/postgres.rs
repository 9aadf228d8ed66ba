//! The journal behind PgBouncer.

use std::process::{Child, Command, Stdio};

use serde_json::json;

use crate::support::{Setup, eventually};

struct Pooler(Child);

impl Drop for Pooler {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

async fn behind_pooler(mode: &str) -> (Setup, Pooler) {
    let (setup, mut url) =
        (Setup::new(), url::Url::parse(&std::env::var("POSTGRES_URL").unwrap()).unwrap());
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let settings = format!(
        "[databases]\n* = host={} port={} user={} password={}\n[pgbouncer]\nlisten_addr = 127.0.0.1\n\
         listen_port = {port}\nunix_socket_dir =\nauth_type = any\npool_mode = {mode}\n",
        url.host_str().unwrap(),
        url.port().unwrap_or(5432),
        url.username(),
        url.password().unwrap_or("none"),
    );
    let mut command = Command::new("/usr/sbin/pgbouncer");
    // It refuses to run as root.
    if std::os::unix::fs::MetadataExt::uid(&setup.folder().metadata().unwrap()) == 0 {
        command.args(["--user", "nobody"]);
    }
    command.arg(setup.write("pgbouncer.ini", settings)).stderr(Stdio::null());
    let pooler = Pooler(command.spawn().unwrap());
    eventually("PgBouncer listens", async || {
        std::net::TcpStream::connect(("127.0.0.1", port)).ok()
    })
    .await;
    url.set_host(Some("127.0.0.1")).unwrap();
    url.set_port(Some(port)).unwrap();
    (setup.set("journal.url", url.as_str()), pooler)
}

#[tokio::test]
#[ignore = "needs POSTGRES_URL and pgbouncer"]
async fn a_pooler_works_in_session_mode_and_is_refused_in_transaction_mode() {
    let edit = json!({"contentId": "/Root/Content/Team", "fields": {"Description": "d"}});
    let (setup, _pooler) = behind_pooler("session").await;
    setup.call("update_content", edit).await.unwrap();

    let (setup, _pooler) = behind_pooler("transaction").await;
    for command in ["serve", "doctor"] {
        let output = setup.run(&[command]).await;
        assert_eq!(output.code, Some(1));
        assert!(format!("{output:?}").contains("transaction mode"), "{output:?}");
    }
}
