//! A table of this machine, as the rows of `import_rows`.

use std::{io::Read, path::Path};

use cms_client::Digest;
use formats::table::{FileType, Typed, Writer, limits::FILE_BYTES};
use serde_json::json;

use super::{
    disk::{Part, at},
    run::{Report, Run},
};
use crate::{
    Caller, Result, boxed,
    tools::{Import, TableOptions},
};

impl Run {
    /// `refused` is the file for the rows that fail.
    #[boxed]
    pub async fn import_table(
        &self,
        caller: &Caller,
        file: &Path,
        options: &TableOptions,
        refused: Option<&Path>,
    ) -> Result<Report> {
        let (bytes, part) = (read(file)?, refused.map(Part::of).transpose()?);
        let command = [json!([Digest::of(&bytes), options.parent]), json!(options)];
        let intents = Box::pin(async {
            let import = Import::read(caller, bytes, options).await?;
            let rows = import.table.len();
            Ok((import.into_set().await?, rows))
        });
        let note = format!("Import of {}", file.file_name().unwrap_or_default().display());
        let report = self.write(caller, "import_rows", note, command, intents).await?;
        if let Some((part, refused)) = part.zip(refused)
            && (report.summary.is_ok() || !report.errors.is_empty())
        {
            let import = Import::read(caller, read(file)?, options).await?;
            write_refused(&report, import, FileType::of(refused).unwrap_or(FileType::Csv), part)
                .await?;
        }
        Ok(report)
    }
}

/// One byte past the limit is enough for the reader to refuse it.
fn read(file: &Path) -> Result<Vec<u8>> {
    let most = FILE_BYTES as u64 + 1;
    let opened = std::fs::File::open(file).map_err(at(file))?;
    let mut bytes =
        Vec::with_capacity(opened.metadata().map_or(0, |it| it.len().min(most)) as usize);
    opened.take(most).read_to_end(&mut bytes).map(|_| bytes).map_err(at(file))
}

#[boxed]
async fn write_refused(
    report: &Report,
    import: Import,
    file_type: FileType,
    part: Part,
) -> Result<()> {
    let mut table = import.table;
    let numbers: Vec<_> = table.by_ref().map(|row| row.number).collect();
    let header =
        table.columns().iter().map(|column| column.header.as_str()).chain(["row", "error"]);
    let mut writer = Writer::new(file_type, part.file()?, header.map(String::from).collect())?;
    for error in &report.errors {
        // An earlier run's errors have only their labels.
        let number = match error.index {
            Some(index) => numbers.get(index).copied(),
            None => error.label.strip_prefix("row ").and_then(|number| number.parse().ok()),
        };
        let cells = table.as_written(number.unwrap_or(0)).into_iter();
        let cells =
            cells.map(|it| if it.is_empty() { Typed::Empty } else { Typed::Text(it.to_owned()) });
        let place = number.map_or(Typed::Text(error.label.clone()), |it| Typed::Integer(it.into()));
        writer.row(&Vec::from_iter(cells.chain([place, Typed::Text(error.text.clone())])))?;
    }
    writer.finish()?;
    part.finish().await
}
