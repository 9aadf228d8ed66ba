//! Searching the CMS's index.

use std::time::Duration;

use cms_client::{Position, Query, Select, field};
use formats::text::{Matcher, Syntax, excerpt, is_media_name, shown_text};
use futures::{StreamExt, TryStreamExt, stream};
use tokio::time::{Instant, timeout_at};

use super::{
    criteria::Criteria,
    listing::ListArguments,
    passages::{FILES_AT_ONCE, Passage, look_through},
    prelude::*,
};

const EXCERPT_CONTEXT_CHARS: usize = 80;
/// A search does not wait for large or slow files. Their excerpts come from their fields.
const EXCERPT_FILE_BYTES: u64 = 8 << 20;
const EXCERPT_TIME: Duration = Duration::from_secs(3);

#[derive(Deserialize, JsonSchema)]
pub struct SearchContent {
    #[serde(flatten)]
    filter: Criteria,
    #[serde(flatten)]
    list: ListArguments,
}

#[tool_router(router = search_tools, vis = "pub(super)")]
impl Call {
    /// Search the index by words, type, place, state and field values. It holds whole words only:
    /// for any other string use find_text.
    #[tool(annotations(read_only_hint = true))]
    async fn search_content(
        &self,
        Parameters(arguments): Parameters<SearchContent>,
    ) -> Result<Json<Page>, Failure> {
        let (scope, SearchContent { filter, list }) = (self.scope(), arguments);
        let of_type = filter.of_type(scope).await?;
        let mut list_page = list.resolve(scope, ("search", &filter), of_type.as_ref()).await?;
        let query = filter.query(scope, of_type.as_ref()).await?;
        let has_words = !query.words.is_empty();
        if has_words && list_page.listing.select == Select::Nothing {
            list_page.listing.select = Select::Content;
        }
        let listing = &list_page.listing;
        let is_first = listing.paging.position == Position::Start;
        let note =
            async { if has_words && is_first { self.gap_note(&query).await } else { Ok(None) } };
        let (found, note) = futures::try_join!(scope.search(&query, listing), note)?;
        // A mistyped path must not look like a search with no hits.
        if found.items.is_empty() && filter.under.is_some() {
            scope.locate(&(&query.within[0]).into()).await?;
        }
        let excerpts = match (has_words, &listing.select) {
            (false, _) => Vec::new(),
            (true, Select::Content) => self.excerpts(found.items.clone(), &query.words).await?,
            (true, _) => {
                self.excerpts(scope.with_content(&found.items).await?, &query.words).await?
            }
        };
        let mut page = list_page.page(found, &*scope.schema().await?);
        page.items.iter_mut().zip(excerpts).for_each(|(item, text)| item.excerpt = Some(text));
        Ok(Json(Page { note, ..page }))
    }
}

impl Call {
    async fn gap_note(&self, query: &Query) -> Result<Option<String>> {
        let schema = self.scope().schema().await?;
        let may_be_file = query.type_name.as_ref().is_none_or(|wanted| {
            schema.types().any(|it| it.is_a(wanted) && it.is_a(cms_client::kind::FILE))
        });
        let gap = if may_be_file { self.scope().gap_in_index(&query.within).await? } else { None };
        Ok(gap.map(|gap| format!("{gap} find_text reads such files, or says why it cannot.")))
    }

    /// One for each hit, which was read with its content.
    async fn excerpts(&self, hits: Vec<cms_client::Item>, words: &[String]) -> Result<Vec<String>> {
        let words: Vec<_> =
            words.iter().filter_map(|it| Matcher::new(it, true, true).ok()).collect();
        let (schema, deadline) = (self.scope().schema().await?, Instant::now() + EXCERPT_TIME);
        let (schema, words) = (&*schema, &words);
        let excerpt_of = |hit: cms_client::Item| async move {
            let mut passages = Passage::of_fields(&hit, schema);
            // A hit shows these anyway.
            passages.retain(|it| ![field::NAME, field::DISPLAY_NAME].contains(&&*it.field));
            let is_readable = hit.size.is_some_and(|size| (1..=EXCERPT_FILE_BYTES).contains(&size));
            if is_readable && !is_media_name(hit.name()) && Instant::now() < deadline {
                // As a task of its own, a slow file is still cached for the next search.
                let (actor, file) = (self.caller.actor.clone(), hit.clone());
                let read = tokio::spawn(async move { actor.read_text((&file).into(), None).await });
                if let Ok(Ok(Ok(Ok(text)))) = timeout_at(deadline, read).await {
                    passages.insert(0, Passage::of_file(&hit, text));
                }
            }
            let words = words.clone();
            let found = look_through(passages, move |all| first_place(all, &words)).await?;
            Ok::<_, Problem>(found.unwrap_or(hit.display_name))
        };
        stream::iter(hits).map(excerpt_of).buffered(FILES_AT_ONCE).boxed().try_collect().await
    }
}

/// What a reader sees around the first of the words that occurs, on one line.
fn first_place(passages: &[Passage], words: &[Matcher]) -> Option<String> {
    passages.iter().find_map(|passage| {
        let is_html = matches!(passage.syntax, Syntax::Html { .. });
        let shown = is_html.then(|| shown_text(passage.text()));
        let text = shown.as_deref().unwrap_or(passage.text());
        let place = words.iter().find_map(|word| word.find(text, Syntax::Plain).next())?;
        let around = excerpt(text, &place.range, EXCERPT_CONTEXT_CHARS);
        Some(around.split_whitespace().collect::<Vec<_>>().join(" "))
    })
}
