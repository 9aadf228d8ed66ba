//! Every route, in one table.

use actix_web::{
    FromRequest, Handler, HttpRequest, HttpResponse, Responder,
    http::{Method, header},
    web::{self, PathConfig, QueryConfig, ServiceConfig},
};
use mcp_adapter::Problem;

use super::{
    decisions, docs, failure::Failure, files, identity, mcp, model_apis, openapi, operations,
    review, tools, typed,
};
use crate::client::Client;

const TOOL: &str = "/mcp/tools/{name}";

/// Who may use a route where callers are set. A handler enforces it by taking a `Client`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Access {
    Anyone,
    Callers,
}

pub struct Route {
    pub method: Method,
    pub path: &'static str,
    pub access: Access,
    handler: actix_web::Route,
}

/// Routes are matched in this order, so the busiest come first.
pub fn routes() -> Vec<Route> {
    use Access::{Anyone, Callers};
    vec![
        route(Method::POST, "/mcp", Callers, mcp::post),
        route(Method::POST, TOOL, Callers, tools::call),
        route(Method::POST, "/mcp/tools/{name}/call", Callers, tools::call_for_blocks),
        route(Method::GET, "/mcp/tools", Callers, tools::list),
        route(Method::POST, "/mcp/tool-calls", Callers, model_apis::calls),
        route(Method::GET, "/mcp/tool-definitions", Callers, model_apis::definitions),
        route(Method::POST, "/mcp/messages", Callers, mcp::sse::post),
        route(Method::GET, "/mcp/sse", Callers, mcp::sse::open),
        route(Method::GET, "/mcp/ws", Callers, mcp::websocket::open),
        route(Method::POST, "/types/{type}/{name}", Callers, typed::call),
        route(Method::GET, "/files/{path:.*}", Callers, files::download),
        route(Method::PUT, "/files/{path:.*}", Callers, files::upload),
        route(Method::POST, "/changes/{changeId}/approve", Callers, decisions::approve),
        route(Method::POST, "/changes/{changeId}/reject", Callers, decisions::reject),
        route(Method::GET, "/changes/callers", Callers, decisions::callers),
        route(Method::GET, "/metrics", Callers, operations::metrics),
        route(Method::GET, "/health", Anyone, operations::health),
        route(Method::GET, "/ready", Anyone, operations::ready),
        route(Method::GET, "/openapi.json", Anyone, openapi::get),
        route(Method::GET, "/", Anyone, review::page),
        route(Method::GET, "/review/sign-in", Anyone, review::sign_in),
        route(Method::GET, "/review/{file}", Anyone, review::asset),
        route(Method::GET, "/docs", Anyone, docs::page),
        route(Method::GET, "/docs/{file}", Anyone, docs::asset),
        route(
            Method::GET,
            "/.well-known/oauth-protected-resource{of:.*}",
            Anyone,
            identity::metadata,
        ),
    ]
}

fn route<H, Inputs>(method: Method, path: &'static str, access: Access, handler: H) -> Route
where
    H: Handler<Inputs, Output: Responder + 'static>,
    Inputs: FromRequest + 'static,
{
    let guarded = match (&method, access) {
        // Monitors ask with HEAD.
        (&Method::GET, Access::Anyone) => web::route()
            .guard(actix_web::guard::Any(actix_web::guard::Get()).or(actix_web::guard::Head())),
        _ => web::method(method.clone()),
    };
    Route { method, path, access, handler: guarded.to(handler) }
}

pub fn register(config: &mut ServiceConfig, prefix: &str) {
    let bad_query = |error, _: &HttpRequest| {
        let reason = format!("{error}").replace("Query deserialize error: ", "");
        let detail = format!("The query string cannot be read: {reason:.300}.");
        Failure::from(Problem::invalid_arguments(detail)).into()
    };
    let bad_path = |_, _: &HttpRequest| {
        Failure::from(Problem::invalid_arguments("The path cannot be read.")).into()
    };
    config.app_data(QueryConfig::default().error_handler(bad_query));
    config.app_data(PathConfig::default().error_handler(bad_path));
    config.default_service(web::to(no_route));
    register_under(config, "");
    // Some proxies take their prefix off, and some pass it on.
    if !prefix.is_empty() {
        register_under(config, prefix);
    }
}

fn register_under(config: &mut ServiceConfig, prefix: &str) {
    let mut rest = routes();
    while let Some(&Route { path, access, .. }) = rest.first() {
        let own: Vec<Route> = rest.extract_if(.., |route| route.path == path).collect();
        let allowed = own.iter().map(|route| route.method.as_str()).collect::<Vec<_>>().join(", ");
        let other_methods = match access {
            Access::Anyone => web::to(move || wrong_method(allowed.clone())),
            Access::Callers => web::to(move |_: Client| wrong_method(allowed.clone())),
        };
        let full_path = format!("{prefix}{path}");
        let full_path = if full_path == "/" { "/" } else { full_path.trim_end_matches('/') };
        let resource = web::resource(full_path).default_service(other_methods);
        if path == TOOL {
            register_each_tool(config, prefix);
        }
        config.service(own.into_iter().fold(resource, |all, route| all.route(route.handler)));
    }
}

/// A pattern takes a regular expression to match, which costs more than reading the arguments.
fn register_each_tool(config: &mut ServiceConfig, prefix: &str) {
    for tool in mcp_adapter::all_tools() {
        let path = format!("{prefix}/mcp/tools/{}", tool.name());
        config.service(web::resource(path).guard(actix_web::guard::Post()).to(tools::call));
    }
}

async fn wrong_method(allowed: String) -> Result<HttpResponse, Failure> {
    let problem = Problem::method_not_allowed(format!("This route takes {allowed}."));
    Err(Failure::from(problem).with_header(header::ALLOW, allowed))
}

async fn no_route(request: HttpRequest) -> Result<HttpResponse, Failure> {
    Err(Problem::not_found(format!(
        "There is no route {:.200}. GET /mcp/tools lists the tools, POST /mcp/tools/NAME calls \
         one, and /docs shows the rest.",
        request.path()
    ))
    .into())
}
