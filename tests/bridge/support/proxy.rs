//! A TCP proxy in front of a plain-HTTP CMS, which can make it look slow, hung or stopped.

use std::sync::{Arc, Mutex};

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpSocket, TcpStream},
    sync::watch,
    task::{JoinHandle, JoinSet},
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Link {
    Up,
    /// Requests get through, and their answers are held back until the link is up again.
    Stalled,
    /// Up until a request holds this text, and stalled from then on.
    StalledAt(&'static str),
    /// Connections are cut, and new ones refused.
    Down,
}

pub struct Proxy {
    pub url: String,
    link: watch::Sender<Link>,
    sent: Arc<Mutex<Vec<u8>>>,
    task: JoinHandle<()>,
}

impl Proxy {
    pub fn to(upstream: &str) -> Self {
        let upstream =
            upstream.strip_prefix("http://").expect("the proxy speaks no TLS").to_owned();
        let socket = |address| {
            let socket = TcpSocket::new_v4().unwrap();
            socket.set_reuseport(true).and_then(|()| socket.bind(address)).unwrap();
            socket
        };
        // Bound and never listening, it keeps the port from other tests while the link is down.
        let reserved = socket(([127, 0, 0, 1], 0).into());
        let address = reserved.local_addr().unwrap();
        let mut listener = socket(address).listen(1024).unwrap();

        let (link, mut state) = watch::channel(Link::Up);
        let sent = Arc::<Mutex<Vec<u8>>>::default();
        let record = Arc::clone(&sent);
        let task = tokio::spawn(async move {
            let _reserved = reserved;
            loop {
                let accepting = accept(listener, &upstream, state.clone(), &record);
                tokio::select! {
                    () = accepting => {}
                    _ = state.wait_for(|link| *link == Link::Down) => {}
                }
                state.wait_for(|link| *link != Link::Down).await.ok();
                listener = socket(address).listen(1024).unwrap();
            }
        });
        Self { url: format!("http://{address}"), link, sent, task }
    }

    pub async fn set(&self, link: Link) {
        self.link.send_replace(link);
        tokio::task::yield_now().await;
    }

    /// All that has been sent to the CMS, headers included.
    pub fn sent(&self) -> String {
        String::from_utf8_lossy(&self.sent.lock().unwrap()).into_owned()
    }

    pub fn requests(&self) -> usize {
        self.sent().matches(" HTTP/1.1\r\n").count()
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn accept(
    listener: TcpListener,
    upstream: &str,
    link: watch::Receiver<Link>,
    sent: &Arc<Mutex<Vec<u8>>>,
) {
    let mut connections = JoinSet::new();
    while let Ok((client, _)) = listener.accept().await {
        connections.spawn(relay(client, upstream.to_owned(), link.clone(), Arc::clone(sent)));
    }
}

async fn relay(
    mut client: TcpStream,
    upstream: String,
    mut link: watch::Receiver<Link>,
    sent: Arc<Mutex<Vec<u8>>>,
) -> Option<()> {
    let mut server = TcpStream::connect(upstream).await.ok()?;
    client.set_nodelay(true).and(server.set_nodelay(true)).ok()?;
    let (mut request, mut answer) = (vec![0; 16 << 10], vec![0; 16 << 10]);
    loop {
        tokio::select! {
            count = client.read(&mut request) => {
                let bytes = &request[..count.ok().filter(|count| *count > 0)?];
                sent.lock().unwrap().extend(bytes);
                server.write_all(bytes).await.ok()?;
            }
            count = server.read(&mut answer) => {
                let bytes = &answer[..count.ok().filter(|count| *count > 0)?];
                let passes = |link: &Link| match link {
                    Link::StalledAt(text) => !String::from_utf8_lossy(&sent.lock().unwrap()).contains(text),
                    link => *link == Link::Up,
                };
                link.wait_for(passes).await.ok()?;
                client.write_all(bytes).await.ok()?;
            }
        }
    }
}
