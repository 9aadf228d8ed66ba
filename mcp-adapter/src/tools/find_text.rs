//! Finding a literal string by reading the content itself, a bounded part of it in each call.

use cms_client::{Id, Listing, Paging, Position, Query, Select, Value, field};
use formats::text::may_be_text;
use futures::TryStreamExt;
use regex::{Regex, RegexBuilder};

use super::prelude::*;

const ITEMS_PER_REQUEST: u32 = 100;
const ITEMS_PER_CALL: usize = 500;
const FILES_PER_CALL: usize = 200;
const BYTES_PER_CALL: u64 = 32 << 20;
const EXCERPT_CONTEXT_CHARS: usize = 60;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FindText {
    /// Exact text.
    #[schemars(length(max = 1000))]
    find: String,
    /// Id or path of a folder or an item.
    under: String,
    /// Subtypes included.
    #[serde(rename = "type")]
    type_name: Option<String>,
    /// Match any letter case.
    #[serde(default)]
    ignore_case: bool,
    #[serde(flatten)]
    page: PageArguments,
}

#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Matches {
    matches: Vec<Match>,
    /// Text files that are too large to be scanned.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    skipped: Vec<String>,
    /// There is more to scan, even if this page has no matches.
    #[serde(skip_serializing_if = "Option::is_none")]
    next_cursor: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Match {
    id: Id,
    path: String,
    /// Binary for a file's own text.
    field: String,
    count: usize,
    /// The first occurrence, with what is around it.
    excerpt: String,
    revision: String,
}

/// The last item that is done, and the last field of the next one that was reported.
type ScanPosition = (Option<Id>, Option<(Id, String)>);

#[tool_router(router = find_text_tools, vis = "pub(super)")]
impl Call {
    /// Find an exact string in text fields and text files, also where the index misses it. Follow
    /// nextCursor: a page can be empty. replace_text changes it everywhere.
    #[tool(annotations(read_only_hint = true))]
    async fn find_text(
        &self,
        Parameters(arguments): Parameters<FindText>,
    ) -> Result<Json<Matches>, Failure> {
        let FindText { find, under, type_name, ignore_case, page } = arguments;
        let cursor =
            page.cursor::<ScanPosition>(("text", &find, &under, &type_name, ignore_case))?;
        let scope = self.scope();
        let mut query =
            Query { within: vec![scope.path_of(&under.parse()?).await?], ..Query::default() };
        if let Some(input) = type_name {
            query.type_name = Some(scope.find_type(input.trim()).await?.name);
        }
        // A line end matches however it was saved.
        let pattern = regex::escape(&find.replace("\r\n", "\n")).replace('\n', "\r?\n");
        let pattern = RegexBuilder::new(&pattern).case_insensitive(ignore_case).build();
        let pattern = pattern.map_err(|_| Problem::invalid_arguments("find is too long."))?;

        let mut scan =
            Scan { call: self, pattern, found: Matches::default(), items: 0, files: 0, bytes: 0 };
        let rest = scan.run(&query, cursor.position.clone(), cursor.limit as usize).await?;
        Ok(Json(Matches { next_cursor: rest.map(|place| cursor.encode(place, 0)), ..scan.found }))
    }
}

struct Scan<'a> {
    call: &'a Call,
    pattern: Regex,
    found: Matches,
    items: usize,
    files: usize,
    bytes: u64,
}

impl Scan<'_> {
    /// Gives the place to go on from, unless all is scanned.
    async fn run(
        &mut self,
        query: &Query,
        (mut done, reported): ScanPosition,
        limit: usize,
    ) -> Result<Option<ScanPosition>> {
        loop {
            let position = done.map_or(Position::Start, Position::After);
            let listing = Listing {
                select: Select::Content,
                sort: None,
                paging: Paging { position, limit: ITEMS_PER_REQUEST },
            };
            let page = self.call.scope().search(query, &listing).await?;
            for item in &page.items {
                let is_spent = self.items >= ITEMS_PER_CALL
                    || self.files >= FILES_PER_CALL
                    || self.bytes >= BYTES_PER_CALL;
                if is_spent {
                    return Ok(Some((done, None)));
                }
                let mut last = reported.clone().filter(|(id, _)| *id == item.id);
                for found in self.matches_in(item).await? {
                    if last.as_ref().is_some_and(|(_, field)| found.field <= *field) {
                        continue;
                    }
                    if self.found.matches.len() == limit {
                        return Ok(Some((done, last)));
                    }
                    last = Some((item.id, found.field.clone()));
                    self.found.matches.push(found);
                }
                done = Some(item.id);
            }
            match page.next {
                Some(Position::After(id)) => done = Some(id),
                _ => return Ok(None),
            }
            self.call.report_progress(self.items, None);
        }
    }

    /// In the order of the fields' names.
    async fn matches_in(&mut self, item: &cms_client::Item) -> Result<Vec<Match>> {
        self.items += 1;
        let mut matches = Vec::new();
        for (field, value) in &item.fields {
            if let Value::Text(text) = value {
                self.bytes += text.len() as u64;
                matches.extend(self.match_in(item, field, text));
            }
        }
        match item.size.filter(|size| *size > 0 && may_be_text(item.name())) {
            Some(size) if size > BYTES_PER_CALL => self.found.skipped.push(item.path.to_string()),
            Some(size) => {
                (self.files, self.bytes) = (self.files + 1, self.bytes + size);
                if let Some(download) =
                    self.call.scope().download(item, None, None).await.found()?
                {
                    let bytes = download.bytes.try_collect::<Vec<_>>().await?.concat();
                    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
                    matches.extend(
                        self.match_in(item, field::BYTES, &text).filter(|_| !text.contains('\0')),
                    );
                }
            }
            None => {}
        }
        matches.sort_by(|a, b| a.field.cmp(&b.field));
        Ok(matches)
    }

    fn match_in(&self, item: &cms_client::Item, field: &str, text: &str) -> Option<Match> {
        let first = self.pattern.find(text)?;
        let start = text[..first.start()].char_indices().nth_back(EXCERPT_CONTEXT_CHARS - 1);
        let end = text[first.end()..].char_indices().nth(EXCERPT_CONTEXT_CHARS);
        let range =
            start.map_or(0, |(at, _)| at)..end.map_or(text.len(), |(at, _)| first.end() + at);
        Some(Match {
            id: item.id,
            path: item.path.to_string(),
            field: field.to_owned(),
            count: self.pattern.find_iter(text).count(),
            excerpt: text[range].to_owned(),
            revision: item.revision.clone(),
        })
    }
}
