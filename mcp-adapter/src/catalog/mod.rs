//! Which tools there are, and who is offered which.

mod arguments;
#[cfg(test)]
mod rules;
mod schemas;

use std::{
    fmt,
    sync::{Arc, LazyLock},
};

use cms_client::suggestion;
use rmcp::{
    handler::server::tool::{DynCallToolHandler, ToolRouter},
    model::JsonObject,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Options, Problem, Result, Role, ValueLimit, call::Call, tools};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Toolset {
    Content,
    Versions,
    Changes,
    Users,
    Docs,
    Packs,
}

impl Toolset {
    pub const DEFAULT: [Self; 5] =
        [Self::Content, Self::Versions, Self::Changes, Self::Users, Self::Docs];
}

impl fmt::Display for Toolset {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

pub struct Tool {
    pub toolset: Toolset,
    /// The least role that is offered the tool.
    pub role: Role,
    /// What clients are told, with schemas that every client can read.
    pub definition: rmcp::model::Tool,
    /// The result's schema with its named types still under `$defs`, for generators that share them.
    pub named_output_schema: Arc<JsonObject>,
    pub(crate) run: Arc<DynCallToolHandler<Call>>,
}

impl Tool {
    pub fn name(&self) -> &str {
        &self.definition.name
    }

    pub fn description(&self) -> &str {
        self.definition.description.as_deref().unwrap_or_default()
    }

    pub fn is_read_only(&self) -> bool {
        self.definition.annotations.as_ref().is_some_and(|hints| hints.read_only_hint == Some(true))
    }

    pub fn takes(&self, argument: &str) -> bool {
        self.definition.input_schema["properties"].get(argument).is_some()
    }

    pub fn is_offered(&self, role: Role, options: &Options) -> bool {
        options.toolsets.contains(&self.toolset)
            && role >= self.role
            && (self.is_read_only() || !options.read_only)
    }

    /// What a client sent, as the tool's schema wants it.
    pub fn read_arguments(&self, sent: Value) -> Result<JsonObject> {
        arguments::read(sent, &self.definition.input_schema, &mut ValueLimit::default())
    }
}

/// Every tool that is built in, in a fixed order.
pub fn all_tools() -> &'static [Tool] {
    static TOOLS: LazyLock<Vec<Tool>> = LazyLock::new(|| {
        let describe = |(toolset, role, router)| describe_all(toolset, role, router);
        tools::routers().into_iter().flat_map(describe).collect()
    });
    &TOOLS
}

fn describe_all(toolset: Toolset, role: Role, router: ToolRouter<Call>) -> Vec<Tool> {
    let describe = |route: rmcp::handler::server::tool::ToolRoute<Call>| {
        let mut definition = route.attr;
        let named_output_schema = definition.output_schema.take().unwrap_or_default();
        definition.output_schema = Some(Arc::new(schemas::for_output(&named_output_schema)));
        definition.input_schema = Arc::new(schemas::for_input(&definition.input_schema));
        definition.description = definition.description.map(|text| text.replace('\n', " ").into());
        // Each tool works on the one repository.
        definition.annotations.get_or_insert_default().open_world_hint = Some(false);
        Tool { toolset, role, definition, named_output_schema, run: route.call }
    };
    let mut tools: Vec<Tool> = router.map.into_values().map(describe).collect();
    tools.sort_by_key(|tool| tool.name().to_lowercase());
    tools
}

pub(crate) fn offered(name: &str, role: Role, options: &Options) -> Result<&'static Tool> {
    let Some(tool) = all_tools().iter().find(|tool| tool.name() == name) else {
        let offered = all_tools().iter().filter(|tool| tool.is_offered(role, options));
        let hint = suggestion(name, offered.map(Tool::name));
        return Err(Problem::unknown_tool(format!("There is no tool {name:.100}. {hint}")));
    };
    if tool.is_offered(role, options) {
        Ok(tool)
    } else if !options.toolsets.contains(&tool.toolset) {
        Err(Problem::unknown_tool(format!(
            "{name} belongs to the toolset {}, which is off. Add it to the setting toolsets.",
            tool.toolset
        )))
    } else if options.read_only && !tool.is_read_only() {
        Err(Problem::forbidden(format!(
            "{name} writes, and the bridge is in read-only mode (the setting read_only)."
        )))
    } else {
        Err(needs_role(name, tool.role, role))
    }
}

pub(crate) fn needs_role(what: &str, needed: Role, held: Role) -> Problem {
    Problem::forbidden(format!("{what} needs the {needed} role, and yours is {held}."))
}
