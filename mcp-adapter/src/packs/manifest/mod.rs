//! `ayaiay.yaml`, in either of its shapes, as one model.

mod findings;
mod read;
#[cfg(test)]
mod tests;
mod yaml;

use cms_client::{find_ignoring_case, suggestion};
use semver::Version;
use serde_json::{Map, Value};

pub use self::findings::{Finding, Findings, Place};
use super::path::PackPath;
use crate::{Problem, Result};

#[derive(Clone, Debug, Default)]
pub struct Manifest {
    pub name: String,
    /// The pack's own version, which the flat shape does not have.
    pub version: Option<Version>,
    pub description: Option<String>,
    pub author: Option<String>,
    pub license: Option<String>,
    pub repository: Option<String>,
    pub tags: Vec<String>,
    pub parts: Vec<Part>,
    /// All that it says, unknown keys included.
    pub json: Map<String, Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Agent,
    Instruction,
    Prompt,
    Skill,
}

impl Kind {
    pub const ALL: [Self; 4] = [Self::Agent, Self::Instruction, Self::Prompt, Self::Skill];

    pub fn noun(self) -> &'static str {
        match self {
            Self::Agent => "agent",
            Self::Instruction => "instruction",
            Self::Prompt => "prompt",
            Self::Skill => "skill",
        }
    }
}

/// An agent, an instruction, a prompt or a skill.
#[derive(Clone, Debug)]
pub struct Part {
    pub kind: Kind,
    pub name: String,
    pub description: Option<String>,
    /// Text in the manifest itself, which is used even if there is also a file.
    pub text: Option<String>,
    /// With the place that names it.
    pub file: Option<(PackPath, Place)>,
    pub variables: Vec<String>,
    pub json: Map<String, Value>,
}

impl Part {
    pub fn has_text(&self) -> bool {
        self.text.is_some() || self.file.is_some()
    }

    /// The folder that is a skill's own, with its scripts and references.
    pub fn own_folder(&self) -> Option<PackPath> {
        let (file, _) = self.file.as_ref().filter(|_| self.kind == Kind::Skill)?;
        let folder = file.folders().last()?;
        (file.name().eq_ignore_ascii_case("SKILL.md") || folder.name() == self.name)
            .then_some(folder)
    }
}

impl Manifest {
    /// As much as can be read, and all that is wrong with it. No named file is looked at.
    pub fn check(bytes: &[u8]) -> (Self, Findings) {
        let mut findings = Findings::default();
        let manifest = match yaml::parse(bytes) {
            Ok(root) => read::manifest(&root, &mut findings),
            Err(finding) => {
                findings.errors.push(finding);
                Self::default()
            }
        };
        (manifest, findings)
    }

    /// A stored manifest, which must be valid. `owner` says whose it is.
    pub fn read(bytes: &[u8], owner: impl std::fmt::Display) -> Result<Self> {
        let (manifest, findings) = Self::check(bytes);
        match findings.summary() {
            Some(errors) => {
                Err(Problem::conflict(format!("The manifest of {owner} needs mending. {errors}")))
            }
            None => Ok(manifest),
        }
    }

    pub fn parts_of(&self, kind: Kind) -> impl Iterator<Item = &Part> + Clone {
        self.parts.iter().filter(move |part| part.kind == kind)
    }

    pub fn part(&self, kind: Kind, input: &str) -> Result<&Part> {
        find_ignoring_case(self.parts_of(kind), |part| &part.name, input.trim()).ok_or_else(|| {
            let hint = suggestion(input, self.parts_of(kind).map(|part| part.name.as_str()));
            Problem::not_found(format!("{} has no {} {input:.80}. {hint}", self.name, kind.noun()))
        })
    }
}
