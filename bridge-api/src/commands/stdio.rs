//! `stdio`: MCP with one message on each line of standard input and output.

use std::{io, process::ExitCode, sync::Arc};

use anyhow::Result;
use bytes::Bytes;
use futures::{Stream, StreamExt, stream};
use mcp_adapter::Problem;
use tokio::{
    io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    sync::mpsc,
};

use crate::{
    capacity::Reservation,
    client::Client,
    mcp::{
        message::Rejection,
        session::{self, Outgoing},
    },
    settings::Settings,
    signals::stop_signal,
    startup::{App, Door},
    webhooks,
};

pub async fn run(settings: Settings) -> Result<ExitCode> {
    let app = App::start(settings, Door::Terminal).await?;
    tokio::spawn(Arc::clone(&app.bridge).keep_up());
    webhooks::start(&app)?;
    let limits = &app.settings.limits;
    let client = Client::alone(app.local_caller(), &app.settings);

    let incoming = lines(BufReader::new(tokio::io::stdin()), limits.body_bytes);
    // The next line is read only once this one has its memory reserved.
    let incoming = incoming.then(async |line| match line {
        Ok(line) => session::receive(&client, line, Reservation::default()).await,
        Err(problem) => Err(Rejection::of(None, &problem)),
    });
    let (outgoing, answers) = mpsc::channel(16);
    let stop = stop_signal()?;
    let incoming = incoming.take_until(async {
        stop.await;
        app.bridge.halt_sets();
    });
    let serving = session::serve(client.clone(), incoming, outgoing, limits.batch_steps);
    // Output that cannot be written means that the client has gone, which ends the session.
    let ((), _) = tokio::join!(serving, write_lines(answers));

    app.bridge.finish().await;
    Ok(ExitCode::SUCCESS)
}

fn lines(
    input: impl AsyncBufRead + Unpin,
    limit: usize,
) -> impl Stream<Item = Result<Bytes, Problem>> {
    stream::unfold(input, move |mut input| async move {
        let mut line = Vec::new();
        while line.trim_ascii().is_empty() {
            line = part_of_line(&mut input, limit).await?;
        }
        if line.len() <= limit || line.ends_with(b"\n") {
            return Some((Ok(line.into()), input));
        }
        while !line.ends_with(b"\n") {
            line = part_of_line(&mut input, limit).await.unwrap_or_else(|| b"\n".into());
        }
        let detail = format!("The message is larger than {limit} bytes (limits.body_bytes).");
        Some((Err(Problem::too_large(detail)), input))
    })
}

/// Up to the end of the line, or to one byte past `limit`. `None` once the input has ended.
async fn part_of_line(input: &mut (impl AsyncBufRead + Unpin), limit: usize) -> Option<Vec<u8>> {
    let mut part = Vec::new();
    input.take((limit as u64).saturating_add(1)).read_until(b'\n', &mut part).await.ok()?;
    (!part.is_empty()).then_some(part)
}

async fn write_lines(mut answers: mpsc::Receiver<Outgoing>) -> io::Result<()> {
    let mut output = tokio::io::stdout();
    while let Some(answer) = answers.recv().await {
        output.write_all(&answer.json).await?;
        output.write_all(b"\n").await?;
        output.flush().await?;
    }
    Ok(())
}
