//! A small HTTP server on loopback that plays another system's part.

use std::net::TcpListener;

use actix_web::{App, HttpRequest, HttpResponse, HttpServer, dev::ServerHandle, web};
use bytes::Bytes;

/// Dropping it stops the server.
pub struct StandIn {
    pub url: String,
    server: ServerHandle,
}

impl StandIn {
    /// `answer` gets every request, with its body.
    pub fn start<F>(answer: impl Fn(HttpRequest, Bytes) -> F + Clone + Send + 'static) -> Self
    where
        F: Future<Output = HttpResponse> + 'static,
    {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let app = move || {
            let bodies = web::PayloadConfig::new(64 << 20);
            App::new().app_data(bodies).default_service(web::to(answer.clone()))
        };
        let server = HttpServer::new(app).workers(1).disable_signals().tcp_nodelay(true);
        let server = server.listen(listener).unwrap().run();
        let handle = server.handle();
        tokio::spawn(server);
        Self { url, server: handle }
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        // The order is sent at once. The future only tells when it has been carried out.
        drop(self.server.stop(false));
    }
}
