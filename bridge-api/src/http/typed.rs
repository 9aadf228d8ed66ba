//! A few tools on routes that name a content type, so that OpenAPI can give each type's fields.

use actix_web::{
    HttpRequest,
    web::{Data, Path, Payload},
};
use cms_client::suggestion;
use mcp_adapter::Problem;
use serde_json::json;

use super::{State, failure::Answer, respond, tools::run};
use crate::client::Client;

pub const TOOLS: [&str; 4] = ["get_content", "search_content", "create_content", "update_content"];

pub async fn call(
    client: Client,
    state: Data<State>,
    request: HttpRequest,
    path: Path<(String, String)>,
    payload: Payload,
) -> Answer {
    let ((type_name, _), caller) = (path.into_inner(), client.caller());
    let (reply, reservation) =
        run(&client, &state, &request, payload, async |tool, mut arguments| {
            if !TOOLS.contains(&tool.name()) {
                let hint = suggestion("", TOOLS);
                return Err(Problem::not_found(format!(
                    "{} has no route for a type. {hint}",
                    tool.name()
                )));
            }
            let wanted = caller.find_type(&type_name).await?.name;
            if tool.takes("type") {
                if arguments.is_null() {
                    arguments = json!({});
                }
                let Some(sent) = arguments.as_object_mut() else {
                    return Err(Problem::invalid_arguments("The arguments must be a JSON object."));
                };
                if *sent.entry("type").or_insert(wanted.as_str().into()) != *wanted {
                    return Err(Problem::invalid_arguments(
                        "The route names the type. Leave the argument type out.",
                    ));
                }
                return Ok(arguments);
            }
            let arguments = tool.read_arguments(arguments)?;
            caller.check_type(arguments["contentId"].as_str().unwrap_or_default(), &wanted).await?;
            Ok(arguments.into())
        })
        .await?;
    Ok(respond::accepted_if(reply.is_proposed, respond::answer(&state, reply.json, reservation)))
}
