//! Tells the HTML that is sure to pass the filter which WordPress runs on each save of a user
//! without `unfiltered_html`. It allows a part of what version 6.1 does, so it may be too strict,
//! but must never be too lax.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value as Json;

/// Which of WordPress's two lists applies.
#[derive(Clone, Copy, PartialEq)]
pub enum Markup {
    /// For titles and the descriptions of terms.
    Inline,
    Post,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Strictness {
    /// The text must come back as it is, but for the spelling of blocks' JSON and attributes' entities.
    Exact,
    /// It may be spelled otherwise, such as `&amp;` for `&`.
    Meaning,
}

const INLINE_TAGS: &str = "a abbr b blockquote cite code del em i q s strong";
const OTHER_TAGS: &str = "address article aside audio bdo br button caption col colgroup dd details \
    dfn div dl dt figcaption figure footer h1 h2 h3 h4 h5 h6 header hr img ins kbd li main mark nav \
    ol p pre rp rt ruby samp section small span sub summary sup table tbody td tfoot th thead tr \
    track u ul var video";
const COMMON_ATTRIBUTES: &str = "aria-describedby aria-hidden aria-label aria-labelledby class dir \
    id lang role style title";
const OWN_ATTRIBUTES: [(&str, &str); 10] = [
    ("a", "href name rel target"),
    ("img", "alt height loading src width"),
    ("audio video", "autoplay controls loop muted preload src"),
    ("video", "height playsinline poster width"),
    ("track", "default kind label src srclang"),
    ("td th", "colspan headers rowspan scope"),
    ("ol", "reversed start type"),
    ("blockquote q ins", "cite"),
    ("del ins", "datetime"),
    ("details", "open"),
];
const ADDRESS_ATTRIBUTES: &str = "cite href poster src";
const SCHEMES: &str = "ftp http https mailto tel";
const ENTITIES: &str = "amp bull copy deg euro gt hellip laquo ldquo lsquo lt mdash middot nbsp \
    ndash quot raquo rdquo reg rsquo times trade";

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("it is a pattern")
}

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?s)<!--.*?-->|<[^<>]*>|&[#0-9A-Za-z]*;?|[<>\x00-\x08\x0b\x0c\x0e-\x1f]")
});
static TAG: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"^<(/?)([a-z][a-z0-9]*)((?:[ \n]+[a-z][a-z0-9_-]*(?:="[^"\\]*"|='[^'"\\]*')?)*) *(/?)>$"#,
    )
});
static ATTRIBUTE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"([a-z0-9_-]+)(?:="([^"]*)"|='([^']*)')?"#));
static DATA_ATTRIBUTE: LazyLock<Regex> = LazyLock::new(|| pattern("^data(-[a-z0-9_]+)+$"));
static BLOCK: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?s)^ /?wp:([a-z][a-z0-9_/-]*) (?:(\{.*\}) )?/?$"));
static NUMBERED_ENTITY: LazyLock<Regex> = LazyLock::new(|| {
    pattern("^#(03[2-9]|0[4-9][0-9]|1[01][0-9]|1[6-9][0-9]|[2-9][0-9]{2}|[1-9][0-9]{3})$")
});
static DECLARATION: LazyLock<Regex> = LazyLock::new(|| {
    let side = "(-(top|right|bottom|left))?";
    let property = format!(
        "(background-)?color|border{side}(-(color|style|width))?|border-radius|(margin|padding){side}|\
         (min-|max-)?(width|height)|font-(family|size|style|weight)|letter-spacing|line-height|\
         text-(align|decoration|indent|transform)|flex-basis|float|gap|list-style-type|\
         object-(fit|position)|vertical-align"
    );
    pattern(&format!(r"^({property}):( *([0-9A-Za-z#%.,!-]+|var\(--[0-9A-Za-z_-]+\)))+$"))
});

fn is_among(words: &str, word: &str) -> bool {
    words.split_ascii_whitespace().any(|listed| listed == word)
}

/// The first thing in `html` that may not pass, as a phrase.
pub fn obstacle(html: &str, markup: Markup, strictness: Strictness) -> Option<String> {
    TOKEN.find_iter(html).map(|token| token.as_str()).find_map(|token| {
        let passes = match token.as_bytes() {
            [b'<', b'!', b'-', b'-', .., b'-', b'-', b'>'] => {
                comment_passes(&token[4..token.len() - 3], markup)
            }
            [b'<', _, ..] => tag_passes(token, markup, strictness),
            [b'&', name @ .., b';'] => {
                let name = &token[1..=name.len()];
                is_among(ENTITIES, name) || NUMBERED_ENTITY.is_match(name)
            }
            [b'&', ..] | [b'>'] => strictness == Strictness::Meaning,
            _ => false,
        };
        (!passes).then(|| format!("{:?}", token.chars().take(60).collect::<String>()))
    })
}

fn comment_passes(inner: &str, markup: Markup) -> bool {
    let is_plain = |it: char| !"<>&".contains(it) && (!it.is_ascii_control() || it == '\n');
    if inner.is_empty()
        || !inner.chars().all(is_plain)
        || inner.contains("--")
        || inner.ends_with('-')
    {
        return false;
    }
    let Some(block) = BLOCK.captures(inner) else {
        return !inner.contains("wp:") && !inner.contains('\\');
    };
    let json = block.get(2).map_or("{}", |json| json.as_str());
    &block[1] != "template-part"
        && serde_json::from_str(json).is_ok_and(|it| json_passes(&it, markup))
}

/// Each text in a block's attributes is filtered too, and a block's own CSS is taken out.
fn json_passes(json: &Json, markup: Markup) -> bool {
    let text_passes = |text: &str| obstacle(text, markup, Strictness::Exact).is_none();
    match json {
        Json::String(text) => text_passes(text),
        Json::Array(values) => values.iter().all(|value| json_passes(value, markup)),
        Json::Object(entries) => entries
            .iter()
            .all(|(key, value)| key != "css" && text_passes(key) && json_passes(value, markup)),
        _ => true,
    }
}

fn tag_passes(token: &str, markup: Markup, strictness: Strictness) -> bool {
    let Some((_, [closing, tag, attributes, slash])) = TAG.captures(token).map(|it| it.extract())
    else {
        return false;
    };
    let mut spelled = format!("<{closing}{tag}");
    let mut names = Vec::new();
    for attribute in ATTRIBUTE.captures_iter(attributes) {
        let (name, value) = (attribute[1].to_owned(), attribute.get(2).or(attribute.get(3)));
        spelled += &value.map_or(format!(" {name}"), |it| format!(" {name}=\"{}\"", it.as_str()));
        let value = value.map_or("", |value| value.as_str());
        if names.contains(&name)
            || !is_allowed(tag, &name, markup)
            || !value_passes(&name, value, strictness)
        {
            return false;
        }
        names.push(name);
    }
    spelled += if slash.is_empty() { ">" } else { " />" };
    (is_among(INLINE_TAGS, tag) || (markup == Markup::Post && is_among(OTHER_TAGS, tag)))
        && (closing.is_empty() || (attributes.is_empty() && slash.is_empty()))
        && (strictness == Strictness::Meaning || spelled == token)
}

fn is_allowed(tag: &str, attribute: &str, markup: Markup) -> bool {
    let is_own = |(tags, own): &(&str, &str)| is_among(tags, tag) && is_among(own, attribute);
    match markup {
        Markup::Inline => tag == "a" && attribute == "href",
        Markup::Post => {
            is_among(COMMON_ATTRIBUTES, attribute)
                || DATA_ATTRIBUTE.is_match(attribute)
                || OWN_ATTRIBUTES.iter().any(is_own)
        }
    }
}

fn value_passes(attribute: &str, value: &str, strictness: Strictness) -> bool {
    if attribute == "style" {
        let declarations: Vec<_> =
            value.split(';').map(str::trim).filter(|it| !it.is_empty()).collect();
        return !declarations.is_empty()
            && declarations.iter().all(|declaration| DECLARATION.is_match(declaration))
            && (strictness == Strictness::Meaning || declarations.join(";") == value);
    }
    let has_safe_scheme = || {
        !value.contains("&#")
            && value.split_once(':').is_none_or(|(scheme, _)| is_among(SCHEMES, scheme))
    };
    obstacle(value, Markup::Inline, strictness).is_none()
        && (!is_among(ADDRESS_ATTRIBUTES, attribute) || has_safe_scheme())
}
