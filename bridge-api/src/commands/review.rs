//! `review`: the person at the machine looks at proposals, and decides on them.

use std::{
    io::{self, IsTerminal, Write},
    process::ExitCode,
};

use anyhow::{Result, ensure};
use mcp_adapter::{
    Approving, Caller, Decider, PlanText, Status, Toolset, shapes::Summary, visible,
};
use serde_json::{Value, json};

use super::{
    INTERRUPTED, complain, print,
    progress::Bar,
    stopping::{cancel_on_ctrl_c, halting},
};
use crate::{
    settings::Settings,
    signals::stop_signal,
    startup::{App, Door},
};

/// A few screens.
const PLAN_BYTES: usize = 16_000;

#[derive(clap::Args)]
pub struct Review {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show what a proposal would change
    Show(Shown),
    /// Show a proposal, ask, and apply it
    Approve {
        #[command(flatten)]
        decision: Decision,
        /// The steps to leave out, counted from 0
        #[arg(long, value_name = "A,B", value_delimiter = ',')]
        without: Vec<u32>,
    },
    /// Show a proposal, ask, and reject it
    Reject {
        #[command(flatten)]
        decision: Decision,
        /// Why, for its author
        #[arg(long, value_name = "TEXT")]
        comment: Option<String>,
    },
}

#[derive(clap::Args)]
struct Shown {
    /// The proposal's changeId
    id: String,
    /// Show every step, however long that is
    #[arg(long)]
    all: bool,
}

#[derive(clap::Args)]
struct Decision {
    #[command(flatten)]
    shown: Shown,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
}

impl Review {
    pub async fn run(self, mut settings: Settings) -> Result<ExitCode> {
        // The list comes from list_changes, whichever toolsets are on.
        settings.toolsets.extend(self.action.is_none().then_some(Toolset::Changes));
        let app = App::start(settings, Door::Terminal).await?;
        let outcome = self.act(&app).await;
        app.bridge.finish().await;
        // An error can quote content.
        outcome.map_err(|error| anyhow::anyhow!(visible(&format!("{error:#}"))))
    }

    async fn act(self, app: &App) -> Result<ExitCode> {
        let caller = &app.local_caller();
        match self.action {
            None => list(caller).await?,
            Some(Action::Show(shown)) => drop(shown.print(caller).await?),
            Some(Action::Approve { decision, without }) => {
                let question = match &without[..] {
                    [] => "Approve it?".to_owned(),
                    steps => format!("Approve it without the steps {steps:?}?"),
                };
                let plan_hash = decision.ask(caller, &question).await?;
                return approve(app, &decision.shown.id, plan_hash, without).await;
            }
            Some(Action::Reject { decision, comment }) => {
                decision.ask(caller, "Reject it?").await?;
                caller.reject(&decision.shown.id, comment, Decider::Person).await?;
                print("Rejected. Nothing was written.")?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

async fn list(caller: &Caller) -> Result<()> {
    let (mut query, mut count) = (json!({"status": "proposed", "limit": 100}), 0);
    loop {
        let mut page: Value =
            serde_json::from_str(&caller.call("list_changes", query.clone()).await?.json)?;
        for change in page["items"].as_array().into_iter().flatten() {
            let [id, at, author, tool, path, note] =
                ["changeId", "at", "caller", "tool", "path", "note"]
                    .map(|name| visible(change[name].as_str().unwrap_or_default()));
            let more = match change["stepCount"].as_u64() {
                Some(steps @ 2..) => format!(" and {} more", steps - 1),
                _ => String::new(),
            };
            print(format!("{id}  {at:.16}Z  {author}  {tool}  {path}{more}  {note}").trim_end())?;
            count += 1;
        }
        query["cursor"] = page["nextCursor"].take();
        if query["cursor"].is_null() {
            break;
        }
    }
    complain(match count {
        0 if caller.oversees() => "No proposal waits.",
        0 => "No proposal of the local caller waits.",
        _ => "\nNext: cms-bridge review show ID, approve ID or reject ID",
    });
    Ok(())
}

impl Shown {
    async fn print(&self, caller: &Caller) -> Result<PlanText> {
        let plan = caller.plan_text(&self.id, (!self.all).then_some(PLAN_BYTES)).await?;
        print(&plan.text)?;
        if !plan.is_whole && !self.all {
            print("--all shows the rest.\n")?;
        }
        Ok(plan)
    }
}

impl Decision {
    /// Gives the hash of the plan that the person has said yes to.
    async fn ask(&self, caller: &Caller, question: &str) -> Result<String> {
        let plan = self.shown.print(caller).await?;
        // One that no longer waits is refused by the engine, which can say why.
        if self.yes || plan.status != Status::Proposed {
            return Ok(plan.plan_hash);
        }
        ensure!(
            io::stdin().is_terminal(),
            "there is no terminal to ask on, so nothing was decided. If you have read the plan, add \
             --yes"
        );
        write!(io::stderr(), "{question} [y/N] ")?;
        let answer =
            tokio::task::spawn_blocking(|| io::stdin().lines().next().transpose()).await??;
        let answer = answer.unwrap_or_default().trim().to_lowercase();
        ensure!(matches!(answer.as_str(), "y" | "yes"), "nothing was decided, and it still waits");
        Ok(plan.plan_hash)
    }
}

async fn approve(app: &App, id: &str, plan_hash: String, without: Vec<u32>) -> Result<ExitCode> {
    let (caller, bar, stop) = (app.local_caller(), Bar::new(), stop_signal()?);
    let progress = Some(bar.progress());
    let approving =
        Approving { plan_hash, without, decider: Decider::Person, wait: None, progress };
    let (approved, signal) = halting(app, stop, caller.approve(id, approving)).await;
    drop(bar);
    approved?;
    let mut summary = caller.summary_of(id).await?;
    cancel_on_ctrl_c(&caller, signal, &mut summary).await?;
    let Summary { status, counts, errors, .. } = summary;
    for error in errors {
        complain(visible(&format!("failed: {}: {}", error.path, error.detail)));
    }
    print(format_args!(
        "Its status is {status}: {} changed, {} failed, {} skipped, {} not run.",
        counts.changed,
        counts.failed + counts.unknown,
        counts.skipped,
        counts.remaining
    ))?;
    Ok(match signal {
        Some(_) => ExitCode::from(INTERRUPTED),
        None if status == Status::Applied => ExitCode::SUCCESS,
        None => ExitCode::FAILURE,
    })
}
