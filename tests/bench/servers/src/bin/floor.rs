//! The least that any bridge must do: take a POST, fetch the item, and pass its bytes on unread.
//!
//! Usage: `floor PORT UPSTREAM_URL`

use actix_web::{App, HttpResponse, HttpServer, error::ErrorBadGateway, web};

async fn fetch(
    upstream: web::Data<(reqwest::Client, String)>,
    _: web::Bytes,
) -> actix_web::Result<HttpResponse> {
    let (client, url) = upstream.get_ref();
    let reply = client.get(url).header("apikey", "key").send().await.map_err(ErrorBadGateway)?;
    let body = reply.bytes().await.map_err(ErrorBadGateway)?;
    Ok(HttpResponse::Ok().content_type("application/json").body(body))
}

#[actix_web::main]
async fn main() -> std::io::Result<()> {
    let arguments: Vec<String> = std::env::args().collect();
    let url = format!("{}/odata.svc/content(1404)?metadata=no", arguments[2]);
    let app = move || {
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build();
        let upstream = web::Data::new((client.expect("a plain client can be built"), url.clone()));
        App::new().app_data(upstream).default_service(web::to(fetch))
    };
    HttpServer::new(app)
        .workers(1)
        .tcp_nodelay(true)
        .bind(format!("127.0.0.1:{}", arguments[1]))?
        .run()
        .await
}
