//! Reading one agent, instruction or prompt.

use serde_json::{Map, Value};

use super::NamedPack;
use crate::{
    packs::{
        lookup::{self, PartText},
        manifest::Kind,
    },
    tools::prelude::*,
};

#[derive(Deserialize, JsonSchema)]
pub struct GetAgent {
    #[serde(flatten)]
    of: NamedPack,
    /// Its name, from get_pack_info.
    agent: String,
}

#[derive(Deserialize, JsonSchema)]
pub struct GetInstruction {
    #[serde(flatten)]
    of: NamedPack,
    /// Its name, from get_pack_info.
    instruction: String,
}

#[derive(Deserialize, JsonSchema)]
pub struct GetPrompt {
    #[serde(flatten)]
    of: NamedPack,
    /// Its name, from get_pack_info.
    prompt: String,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct About {
    pack: String,
    version: String,
    /// Whether it was read from the installed copy, not from the catalog.
    installed: bool,
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    description: Option<String>,
    /// The YAML that the text started with.
    #[serde(skip_serializing_if = "Option::is_none")]
    front_matter: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct PackText {
    #[serde(flatten)]
    about: About,
    content: String,
    /// What else the manifest says of it, such as an agent's type, config and tools.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    settings: Map<String, Value>,
}

#[derive(Serialize, JsonSchema)]
pub struct PackTemplate {
    #[serde(flatten)]
    about: About,
    template: String,
    /// Each stands in the template as {name}.
    variables: Vec<String>,
}

#[tool_router(router = pack_text_tools, vis = "pub(crate)")]
impl Call {
    /// Read an agent's system prompt and settings, from the installed pack or else the catalog.
    #[tool(annotations(read_only_hint = true))]
    async fn get_agent_content(
        &self,
        Parameters(get): Parameters<GetAgent>,
    ) -> Result<Json<PackText>, Failure> {
        let pack = get.of.pack.parse()?;
        Ok(Json(lookup::part(&self.caller, &pack, Kind::Agent, &get.agent).await?.into()))
    }

    /// Read an instruction, from the installed pack or else the catalog.
    #[tool(annotations(read_only_hint = true))]
    async fn get_instruction_content(
        &self,
        Parameters(get): Parameters<GetInstruction>,
    ) -> Result<Json<PackText>, Failure> {
        let pack = get.of.pack.parse()?;
        let found = lookup::part(&self.caller, &pack, Kind::Instruction, &get.instruction).await?;
        Ok(Json(found.into()))
    }

    /// Read a prompt's template and variables, from the installed pack or else the catalog.
    #[tool(annotations(read_only_hint = true))]
    async fn get_prompt_template(
        &self,
        Parameters(get): Parameters<GetPrompt>,
    ) -> Result<Json<PackTemplate>, Failure> {
        let pack = get.of.pack.parse()?;
        let found = lookup::part(&self.caller, &pack, Kind::Prompt, &get.prompt).await?;
        let about = About::from(&found);
        Ok(Json(PackTemplate { about, template: found.text, variables: found.part.variables }))
    }
}

impl From<&PartText> for About {
    fn from(found: &PartText) -> Self {
        Self {
            pack: found.id.to_string(),
            version: found.version.to_string(),
            installed: found.is_installed,
            name: found.part.name.clone(),
            description: found.part.description.clone(),
            front_matter: found.front_matter.clone(),
        }
    }
}

impl From<PartText> for PackText {
    fn from(found: PartText) -> Self {
        const GIVEN_ALREADY: [&str; 6] =
            ["name", "description", "content", "system_prompt", "instructions", "path"];
        let about = About::from(&found);
        let mut settings = found.part.json;
        settings.retain(|key, _| !GIVEN_ALREADY.contains(&key.as_str()));
        Self { about, content: found.text, settings }
    }
}
