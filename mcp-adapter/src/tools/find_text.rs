//! Finding a literal string by reading the content itself, a bounded part of it in each call.

use std::time::{Duration, Instant};

use cms_client::{Id, Listing, Paging, Position, Query, Select};
use formats::text::{self, Matcher, Syntax, excerpt, folded};
use futures::{StreamExt, TryStreamExt, stream};

use super::{
    passages::{FILES_AT_ONCE, Passage, look_through},
    prelude::*,
};
use crate::Code;

const ITEMS_PER_REQUEST: u32 = 100;
const ITEMS_PER_CALL: usize = 500;
const FILES_PER_CALL: usize = 200;
const BYTES_PER_CALL: u64 = 32 << 20;
/// Clients give up on a call after about a minute, and one more document can take a third of that.
const TIME_PER_CALL: Duration = Duration::from_secs(15);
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
    /// Of files that are not UTF-8.
    encoding: Option<String>,
    #[serde(flatten)]
    page: PageArguments,
}

#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Matches {
    matches: Vec<Match>,
    /// The files that were not read, or not whole, and so may hold the text too.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    skipped: Vec<SkippedFile>,
    /// How many pictures, sounds, films and fonts were passed over.
    #[serde(skip_serializing_if = "Option::is_none")]
    media_files: Option<usize>,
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
    /// Only as false: edits with this find would not change every occurrence.
    #[serde(skip_serializing_if = "Option::is_none")]
    editable: Option<bool>,
}

#[derive(Serialize, JsonSchema)]
struct SkippedFile {
    path: String,
    reason: String,
}

/// The last item that is done, and the last field of the next one that was reported.
type ScanPosition = (Option<Id>, Option<(Id, String)>);

#[tool_router(router = find_text_tools, vis = "pub(super)")]
impl Call {
    /// Find an exact string in text fields, text files and documents, also where the index misses
    /// it. Follow nextCursor: a page can be empty. replace_text changes it everywhere.
    #[tool(annotations(read_only_hint = true))]
    async fn find_text(
        &self,
        Parameters(arguments): Parameters<FindText>,
    ) -> Result<Json<Matches>, Failure> {
        let FindText { find, under, type_name, ignore_case, encoding, page } = arguments;
        let cursor =
            page.cursor::<ScanPosition>(("text", &find, &under, &type_name, ignore_case))?;
        encoding.as_deref().map_or(Ok(()), text::check_encoding).map_err(Problem::from)?;
        let matcher = Matcher::new(&find, ignore_case, false).map_err(Problem::from)?;
        let scope = self.scope();
        let mut query =
            Query { within: vec![scope.path_of(&under.parse()?).await?], ..Query::default() };
        if let Some(input) = type_name {
            query.type_name = Some(scope.find_type(input.trim()).await?.name);
        }
        let scan = Scan { call: self, phrase: Phrase { matcher, typed: literal(&find) }, encoding };
        let (found, rest) =
            scan.run(&query, cursor.position.clone(), cursor.limit as usize).await?;
        Ok(Json(Matches { next_cursor: rest.map(|place| cursor.encode(place, 0)), ..found }))
    }
}

struct Scan<'a> {
    call: &'a Call,
    phrase: Phrase,
    encoding: Option<String>,
}

/// What one item came to.
#[derive(Default)]
struct Finding {
    id: Id,
    /// In the order of the fields' names.
    matches: Vec<Match>,
    skipped: Option<SkippedFile>,
    is_media: bool,
    is_file_read: bool,
    bytes: u64,
}

impl Scan<'_> {
    /// Also gives the place to go on from, unless all is scanned.
    async fn run(
        &self,
        query: &Query,
        (mut done, reported): ScanPosition,
        limit: usize,
    ) -> Result<(Matches, Option<ScanPosition>)> {
        let (mut found, started) = (Matches::default(), Instant::now());
        let (mut items, mut files, mut bytes) = (0, 0, 0);
        loop {
            let position = done.map_or(Position::Start, Position::After);
            let listing = Listing {
                select: Select::Content,
                sort: None,
                paging: Paging { position, limit: ITEMS_PER_REQUEST },
            };
            let page = self.call.scope().search(query, &listing).await?;
            let last_id = page.items.last().map(|item| item.id).filter(|_| page.next.is_none());
            let findings = stream::iter(page.items).map(|item| self.look_in(item));
            let mut findings = findings.buffered(FILES_AT_ONCE).boxed();
            while let Some(finding) = findings.try_next().await? {
                let mut last = reported.clone().filter(|(id, _)| *id == finding.id);
                if finding.skipped.is_some() && found.skipped.len() == limit {
                    return Ok((found, Some((done, last))));
                }
                for each in finding.matches {
                    if last.as_ref().is_some_and(|(_, field)| each.field <= *field) {
                        continue;
                    }
                    if found.matches.len() == limit {
                        return Ok((found, Some((done, last))));
                    }
                    last = Some((finding.id, each.field.clone()));
                    found.matches.push(each);
                }
                found.skipped.extend(finding.skipped);
                if finding.is_media {
                    *found.media_files.get_or_insert_default() += 1;
                }
                done = Some(finding.id);
                items += 1;
                files += usize::from(finding.is_file_read);
                bytes += finding.bytes;
                let is_spent = items >= ITEMS_PER_CALL
                    || files >= FILES_PER_CALL
                    || bytes >= BYTES_PER_CALL
                    || started.elapsed() >= TIME_PER_CALL;
                if is_spent && done != last_id {
                    return Ok((found, Some((done, None))));
                }
            }
            match page.next {
                Some(Position::After(id)) => done = Some(id),
                _ => return Ok((found, None)),
            }
            self.call.report_progress(items, None);
        }
    }

    async fn look_in(&self, item: cms_client::Item) -> Result<Finding> {
        let mut passages = Passage::of_fields(&item, &*self.call.scope().schema().await?);
        let mut finding = Finding { id: item.id, ..Finding::default() };
        let has_bytes = item.size > Some(0);
        finding.is_media = has_bytes && text::is_media_name(item.name());
        if has_bytes && !finding.is_media {
            finding.is_file_read = true;
            let actor = &self.call.caller.actor;
            let reason = match actor.read_text((&item).into(), self.encoding.as_deref()).await {
                Ok(Ok(text)) => {
                    let unread = text.unread.clone();
                    passages.push(Passage::of_file(&item, text));
                    unread
                }
                Ok(Err(why)) => Some(why.to_string()),
                Err(problem) => match problem.code {
                    Code::NotFound => None,
                    Code::Forbidden | Code::Conflict | Code::CmsError => Some(problem.detail),
                    _ => return Err(problem),
                },
            };
            finding.skipped =
                reason.map(|reason| SkippedFile { path: item.path.to_string(), reason });
        }
        finding.bytes = passages.iter().map(|it| it.text().len() as u64).sum();
        passages.sort_by(|a, b| a.field.cmp(&b.field));
        let phrase = self.phrase.clone();
        let find =
            move |all: &[Passage]| all.iter().filter_map(|it| phrase.match_in(&item, it)).collect();
        Ok(Finding { matches: look_through(passages, find).await?, ..finding })
    }
}

#[derive(Clone)]
struct Phrase {
    matcher: Matcher,
    /// As [`literal`] gives it.
    typed: String,
}

/// Without the differences that an edit gets past: line ends, Unicode forms and, with the spelling
/// that an excerpt shows, letter case.
fn literal(text: &str) -> String {
    folded(&text.replace("\r\n", "\n"))
}

impl Phrase {
    fn match_in(&self, item: &cms_client::Item, passage: &Passage) -> Option<Match> {
        let text = passage.text();
        let tally = |syntax| {
            let mut places = self.matcher.find(text, syntax).peekable();
            let first = places.peek()?.range.clone();
            let (mut count, mut is_literal) = (0, passage.is_editable);
            for place in places {
                count += 1;
                is_literal = is_literal && literal(&text[place.range]) == self.typed;
            }
            Some((count, first, is_literal))
        };
        // A phrase may also be typed as the source has it, across its tags or with its entities.
        let is_source = matches!(passage.syntax, Syntax::Html { .. });
        let as_source = is_source.then(|| tally(Syntax::Plain)).flatten();
        let tallies = as_source.into_iter().chain(tally(passage.syntax));
        let (count, first, is_literal) = tallies.max_by_key(|(count, ..)| *count)?;
        Some(Match {
            id: item.id,
            path: item.path.to_string(),
            field: passage.field.clone(),
            count,
            excerpt: excerpt(text, &first, EXCERPT_CONTEXT_CHARS).to_owned(),
            revision: item.revision.clone(),
            editable: (!is_literal).then_some(false),
        })
    }
}
