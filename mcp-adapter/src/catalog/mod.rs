//! What a tool is, and who is offered which.

mod arguments;
mod features;
mod schemas;

use std::sync::Arc;

use cms_client::{Feature, suggestion};
use rmcp::model::JsonObject;
use serde_json::Value;

use crate::{Options, Problem, Result, Role, Toolset, ValueLimit};

#[derive(Clone)]
pub struct Tool {
    pub toolset: Toolset,
    /// The least role that is offered the tool.
    pub role: Role,
    /// What clients are told, with schemas that every client can read.
    pub definition: rmcp::model::Tool,
    /// The result's schema with its named types still under `$defs`, for generators that share them.
    pub named_output_schema: Arc<JsonObject>,
    /// What the CMS must be able to do for it.
    needs: Option<Feature>,
    /// The input schema with all arguments. Those that this CMS lacks are still read, so that their
    /// refusal can say why.
    arguments: Arc<JsonObject>,
}

impl Tool {
    /// `definition` is what `#[tool]` derived. A result's schema is large, so it is shared with any of
    /// the `earlier` tools that has the same.
    pub(crate) fn new(
        mut definition: rmcp::model::Tool,
        toolset: Toolset,
        role: Role,
        needs: Option<Feature>,
        earlier: &[Self],
    ) -> Self {
        let named_output_schema = definition.output_schema.take().unwrap_or_default();
        definition.output_schema =
            match earlier.iter().find(|it| it.named_output_schema == named_output_schema) {
                Some(twin) => twin.definition.output_schema.clone(),
                None => Some(Arc::new(schemas::for_output(&named_output_schema))),
            };
        definition.description = definition.description.map(|text| text.replace('\n', " ").into());
        // Each tool works on the one repository.
        definition.annotations.get_or_insert_default().open_world_hint = Some(false);
        let arguments = Arc::new(schemas::for_input(&definition.input_schema));
        Self { toolset, role, definition, named_output_schema, needs, arguments }
    }

    /// `tools` as a CMS with these features has them.
    pub(crate) fn for_cms(tools: &[Self], features: &[Feature]) -> Vec<Self> {
        let mut tools = tools.to_vec();
        for tool in &mut tools {
            tool.definition.input_schema = Arc::new(features::offered(&tool.arguments, features));
        }
        tools
    }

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
        self.arguments["properties"].get(argument).is_some()
    }

    /// Whether it is one write, which can also be a step of a batch.
    pub fn is_step(&self) -> bool {
        self.takes("dryRun") && self.named_output_schema["properties"].get("item").is_some()
    }

    /// Whether it is a write of any number of steps, such as a batch or an undo.
    pub(crate) fn has_many_steps(&self) -> bool {
        !self.is_read_only() && self.takes("dryRun") && !self.is_step()
    }

    pub(crate) fn is_offered(&self, role: Role, options: &Options) -> bool {
        options.toolsets.contains(&self.toolset)
            && self.needs.is_none_or(|feature| options.features.contains(&feature))
            && role >= self.role
            && (self.is_read_only() || !options.read_only)
    }

    /// What a client sent, as the tool's schema wants it.
    pub fn read_arguments(&self, sent: Value) -> Result<JsonObject> {
        self.read_within(sent, &mut ValueLimit::default())
    }

    /// For several calls that are kept together, so that they share one `limit`.
    pub(crate) fn read_within(&self, sent: Value, limit: &mut ValueLimit) -> Result<JsonObject> {
        arguments::read(sent, &self.arguments, limit)
    }
}

/// The one of `tools` with this name, or why someone whose role for each is `role_for` cannot have it.
pub(crate) fn offered<'a>(
    tools: &'a [Tool],
    name: &str,
    role_for: impl Fn(&Tool) -> Role,
    options: &Options,
) -> Result<&'a Tool> {
    let Some(tool) = tools.iter().find(|tool| tool.name() == name) else {
        let offered = tools.iter().filter(|tool| tool.is_offered(role_for(tool), options));
        let hint = suggestion(name, offered.map(Tool::name));
        return Err(Problem::unknown_tool(format!("There is no tool {name:.100}. {hint}")));
    };
    let role = role_for(tool);
    if tool.is_offered(role, options) {
        Ok(tool)
    } else if !options.toolsets.contains(&tool.toolset) {
        Err(Problem::unknown_tool(format!(
            "{name} belongs to the toolset {}, which is off. Add it to the setting toolsets.",
            tool.toolset
        )))
    } else if tool.needs.is_some_and(|feature| !options.features.contains(&feature)) {
        Err(cms_client::Error::unsupported(format!("This CMS cannot do what {name} does.")).into())
    } else if options.read_only && !tool.is_read_only() {
        Err(Problem::forbidden(format!(
            "{name} writes, and the bridge is in read-only mode (the setting read_only)."
        )))
    } else {
        role.require(tool.role, name).map(|()| tool)
    }
}
