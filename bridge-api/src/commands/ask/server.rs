//! Another MCP server, whose tools the model may use too.

use std::time::Duration;

use anyhow::{Context, Result};
use mcp_adapter::Problem;
use reqwest::redirect::Policy;
use rmcp::{
    RoleClient,
    model::{CallToolRequestParams, ContentBlock, ProtocolVersion, Tool},
    service::{ClientLifecycleMode, ClientServiceExt, RunningService},
    transport::{
        StreamableHttpClientTransport, streamable_http_client::StreamableHttpClientTransportConfig,
    },
};
use serde_json::Value;
use tokio::time::timeout;
use url::Url;

use crate::{llm::Outcome, outbound};

const TO_CONNECT: Duration = Duration::from_secs(30);
const TO_ANSWER: Duration = Duration::from_secs(300);

pub struct Server {
    pub url: Url,
    session: RunningService<RoleClient, ()>,
}

impl Server {
    pub async fn connect(url: &Url) -> Result<(Self, Vec<Tool>)> {
        let connecting = async {
            let lifecycle = ClientLifecycleMode::Auto {
                preferred_versions: vec![ProtocolVersion::V_2026_07_28],
                legacy_version: Some(ProtocolVersion::V_2025_11_25),
            };
            let transport = StreamableHttpClientTransport::with_client(
                outbound::client_for(url).redirect(within_origin(url)).build()?,
                StreamableHttpClientTransportConfig::with_uri(url.as_str()),
            );
            let session = ().serve_with_lifecycle(transport, lifecycle).await?;
            let tools = session.list_all_tools().await?;
            anyhow::Ok((Self { url: url.clone(), session }, tools))
        };
        timeout(TO_CONNECT, connecting).await.map_err(Into::into).flatten().with_context(|| {
            format!(
                "--server {url} gave no tools. It must be running, speak MCP over Streamable HTTP \
                 at that address, and ask for no token"
            )
        })
    }

    pub async fn call(&self, tool: &str, arguments: Value) -> Outcome {
        let request = CallToolRequestParams::new(tool.to_owned());
        let request = match arguments {
            Value::Object(arguments) => request.with_arguments(arguments),
            Value::Null => request,
            _ => return Err(Problem::invalid_arguments("The arguments must be a JSON object.")),
        };
        let result = timeout(TO_ANSWER, self.session.call_tool(request)).await;
        let result = result.map_err(|_| failed("It gave no answer in time."))?.map_err(failed)?;
        let as_text = |block: &ContentBlock| match block {
            ContentBlock::Text(block) => block.text.clone(),
            ContentBlock::Image(_) | ContentBlock::Audio(_) => "(media, left out)".to_owned(),
            other => serde_json::json!(other).to_string(),
        };
        let text = match &result.structured_content {
            Some(structured) if result.content.is_empty() => structured.to_string(),
            _ => result.content.iter().map(as_text).collect::<Vec<_>>().join("\n"),
        };
        if result.is_error == Some(true) { Err(failed(text)) } else { Ok(text) }
    }

    pub async fn close(self) {
        timeout(TO_CONNECT, self.session.cancel()).await.ok();
    }
}

/// Many servers redirect `/mcp` to `/mcp/`. A call must not be sent on to another host.
fn within_origin(url: &Url) -> Policy {
    let origin = url.origin();
    Policy::custom(move |attempt| match attempt.url().origin() == origin {
        true => Policy::default().redirect(attempt),
        false => attempt.stop(),
    })
}

fn failed(why: impl ToString) -> Problem {
    Problem { title: "The other server failed".into(), ..Problem::cms_error(why.to_string()) }
}
