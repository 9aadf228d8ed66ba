//! The pages of `docs/`, built in, and a search over their sections.

use std::sync::LazyLock;

use cms_client::{search_words, suggestion};
use schemars::JsonSchema;
use serde::Serialize;

use crate::{Problem, Result};

const MOST_HITS: usize = 5;
const EXCERPT_CHARS: usize = 400;
/// Words that agree this far count as one, so that "retries" finds "retry".
const STEM_CHARS: usize = 4;
const HEADING_WEIGHT: usize = 3;

pub struct Page {
    pub name: &'static str,
    pub title: &'static str,
    pub text: &'static str,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "DocHit")]
pub struct Hit {
    /// For get_doc.
    pub page: &'static str,
    pub title: &'static str,
    pub heading: &'static str,
    pub excerpt: String,
}

struct Section {
    page: &'static Page,
    heading: &'static str,
    text: &'static str,
    words: Vec<String>,
}

pub fn pages() -> &'static [Page] {
    static PAGES: LazyLock<Vec<Page>> = LazyLock::new(|| {
        let page = |&(name, text): &(&'static str, &'static str)| {
            Some(Page { name, title: text.lines().find_map(|line| line.strip_prefix("# "))?, text })
        };
        manual_pages::PAGES.iter().filter_map(page).collect()
    });
    &PAGES
}

pub fn page(input: &str) -> Result<&'static Page> {
    let name = input.trim().trim_start_matches("docs/").trim_end_matches(".md");
    pages().iter().find(|page| page.name.eq_ignore_ascii_case(name)).ok_or_else(|| {
        let hint = suggestion(name, pages().iter().map(|page| page.name));
        Problem::not_found(format!("The manual has no page {name:.60}. {hint}"))
    })
}

fn sections() -> &'static [Section] {
    static SECTIONS: LazyLock<Vec<Section>> = LazyLock::new(|| {
        let of_page = |page: &'static Page| {
            page.text.split("\n## ").map(move |section| {
                let (heading, text) = section.split_once('\n').unwrap_or((section, ""));
                let heading = heading.trim_start_matches("# ");
                let stressed = format!("{heading} ").repeat(HEADING_WEIGHT);
                Section {
                    page,
                    heading,
                    text,
                    words: words(&format!("{} {stressed} {text}", page.title)),
                }
            })
        };
        pages().iter().flat_map(of_page).collect()
    });
    &SECTIONS
}

fn words(text: &str) -> Vec<String> {
    search_words(&text.replace(|character: char| !character.is_alphanumeric(), " "))
}

/// 1 for the same word, less for one that only starts alike.
fn likeness(a: &str, b: &str) -> f64 {
    let shared = a.chars().zip(b.chars()).take_while(|(a, b)| a == b).count();
    match a == b {
        true => 1.0,
        false if shared >= STEM_CHARS && shared + 2 >= a.len().min(b.len()) => 0.5,
        false => 0.0,
    }
}

/// The best sections by BM25.
pub fn search(query: &str) -> Vec<Hit> {
    let (query, sections) = (words(query), sections());
    let count = sections.len() as f64;
    let mean_length =
        sections.iter().map(|section| section.words.len() as f64).sum::<f64>() / count;
    let mut scores = vec![0.0; sections.len()];
    for wanted in &query {
        let frequency = |section: &Section| {
            section.words.iter().map(|word| likeness(wanted, word)).sum::<f64>()
        };
        let frequencies: Vec<f64> = sections.iter().map(frequency).collect();
        let holders = frequencies.iter().filter(|frequency| **frequency > 0.0).count() as f64;
        let rarity = (1.0 + (count - holders + 0.5) / (holders + 0.5)).ln();
        for ((score, frequency), section) in scores.iter_mut().zip(frequencies).zip(sections) {
            let damping = 1.2 * (0.25 + 0.75 * section.words.len() as f64 / mean_length);
            *score += rarity * frequency / (frequency + damping);
        }
    }
    let mut ranked: Vec<_> =
        scores.into_iter().zip(sections).filter(|(score, _)| *score > 0.0).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    ranked.into_iter().take(MOST_HITS).map(|(_, section)| hit(section, &query)).collect()
}

fn hit(section: &Section, query: &[String]) -> Hit {
    let matches = |line: &str| {
        let line = words(line);
        query.iter().filter(|wanted| line.iter().any(|word| likeness(wanted, word) > 0.0)).count()
    };
    let lines: Vec<&str> = section.text.trim().lines().collect();
    let best = (0..lines.len()).rev().max_by_key(|index| matches(lines[*index])).unwrap_or(0);
    let excerpt = lines[best..].join("\n").chars().take(EXCERPT_CHARS).collect();
    Hit { page: section.page.name, title: section.page.title, heading: section.heading, excerpt }
}
