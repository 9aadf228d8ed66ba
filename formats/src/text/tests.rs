use unicode_normalization::UnicodeNormalization;

use super::*;
use crate::ErrorKind;

const HTML: Syntax = Syntax::Html { in_markup: false };
const MARKUP: Syntax = Syntax::Html { in_markup: true };

fn replace(text: &str, syntax: Syntax, find: &str, new: &str) -> Replaced {
    Matcher::new(find, false, false).unwrap().replace(text, syntax, new, usize::MAX).unwrap()
}

fn found<'a>(matcher: &Matcher, text: &'a str, syntax: Syntax) -> Vec<&'a str> {
    matcher.find(text, syntax).map(|place| &text[place.range]).collect()
}

#[test]
fn a_phrase_is_replaced_as_a_reader_sees_it() {
    for (syntax, text, find, new, result) in [
        (Syntax::Plain, "U\u{308}ber Über", "Über", "x", "x x"),
        (Syntax::Plain, "U\u{308} Ü U", "U", "x", "U\u{308} Ü x"),
        (Syntax::Plain, "Viê\u{323}t!", "Việt", "x", "x!"),
        (Syntax::Plain, "한 하", "하", "x", "한 x"),
        (Syntax::Plain, "a\u{A0}b a  b", "a b", "<&>", "<&> a  b"),
        (Syntax::Plain, "a\r\nb\r\nc\n", "a\nb", "1\n2", "1\r\n2\r\nc\n"),
        (Syntax::Plain, "R&amp;D", "&", "+", "R+amp;D"),
        (HTML, "<p>&Auml;pfel, A&#776;pfel</p>", "Äpfel", "x", "<p>x, x</p>"),
        (HTML, "R&amp;D R&D &copy;", "R&D", "<Q&A>", "&lt;Q&amp;A&gt; &lt;Q&amp;A&gt; &copy;"),
        (HTML, "&amp; amp", "amp", "x", "&amp; x"),
        (HTML, "a&nbsp;b, a \n b, a&nbsp; b", "a b", "x", "x, x, x"),
        (HTML, "<b>Nim&shy;bus</b> 1&#150;2", "Nimbus", "x", "<b>x</b> 1&#150;2"),
        (HTML, "1&#150;2 < 3", "1–2 <", "x", "x 3"),
        (HTML, "<a title='a>b' href=b>b</a>", "b", "x", "<a title='a>b' href=b>x</a>"),
        (MARKUP, "<a t='N' u=N>N", "N", "a 'b", "<a t='a &#x27;b' u=a&#x20;&#x27;b>a 'b"),
        (MARKUP, "<a href=\"?a&amp;b\">", "a&b", "c&d", "<a href=\"?c&amp;d\">"),
        (MARKUP, "<!--N--><script>N</script>", "N", "a&b", "<!--a&b--><script>a&b</script>"),
        (MARKUP, "<p class=\"a\">", "class=\"a\"", "id=\"b\"", "<p id=\"b\">"),
    ] {
        assert_eq!(replace(text, syntax, find, new).text.as_deref(), Some(result), "{text}");
    }
}

#[test]
fn what_is_left_alone_is_reported() {
    let text = "<a href='/a b'>a <i>b</i></a><p>a</p><p>b</p>a<br>b<!-- a b --><STYLE>a b</style>";
    let replaced = replace(text, HTML, "a b", "x");
    assert_eq!((replaced.text, replaced.skipped_count, replaced.left_in_markup), (None, 2, 3));
    assert_eq!(replaced.skipped[0].reason, Obstacle::SplitByTag);
    assert!(replaced.skipped[0].excerpt.contains("a <i>b</i>"));
    for (text, find, new, reason) in [
        ("<table>", "table", "desk", Obstacle::TagName),
        ("<script>'N'</script>", "N", "it's", Obstacle::BreaksMarkup),
        ("<!-- N -->", "N", "-->", Obstacle::BreaksMarkup),
        ("1 <2", "2", "b", Obstacle::BreaksMarkup),
    ] {
        let replaced = replace(text, MARKUP, find, new);
        assert_eq!((replaced.text, replaced.skipped[0].reason), (None, reason));
    }
    assert_eq!(replace("same", HTML, "same", "same"), Replaced::default());
}

#[test]
fn case_and_words_are_matched_as_asked() {
    let words = |find| Matcher::new(find, true, true).unwrap();
    assert_eq!(found(&words("äb"), "ÄB äbc cäb _äb (Äb)", Syntax::Plain), ["ÄB", "Äb"]);
    assert_eq!(found(&words("οδός"), "ΟΔΌΣ", Syntax::Plain), ["ΟΔΌΣ"]);
    assert_eq!(found(&words("c++"), "C++, abc++", Syntax::Plain), ["C++"]);
    assert_eq!(found(&words("a"), "<b>a</b>b <p>A</p>b a&auml;", HTML), ["A"]);
}

#[test]
fn limits_are_kept() {
    assert!(Matcher::new("", false, false).is_err());
    let matcher = Matcher::new("a", false, false).unwrap();
    assert_eq!(matcher.replace("aa", HTML, "&", 10).unwrap().changed, 2);
    assert_eq!(matcher.replace("aa", HTML, "&", 9).unwrap_err().kind, ErrorKind::TooLarge);
    let many = replace(&"a<i>b".repeat(50), HTML, "ab", "");
    assert_eq!((many.skipped.len(), many.skipped_count), (MAX_SKIPPED, 50));
    // Comparing the whole phrase at each position would take minutes.
    let long = Matcher::new(&"a".repeat(20_000), false, true).unwrap();
    assert_eq!(long.find(&"a".repeat(500_000), Syntax::Plain).count(), 0);
}

fn random_text(random: &mut fastrand::Rng, parts: &[&str], most: usize) -> String {
    (0..random.usize(1..=most)).map(|_| parts[random.usize(..parts.len())]).collect()
}

#[test]
fn every_spelling_of_a_text_is_replaced_like_the_plain_one() {
    let mut random = fastrand::Rng::with_seed(1);
    let parts = ["a", "b", "ä", "ệ", "한", "&", "<", " a"];
    for _ in 0..2000 {
        let [text, find, new] = [20, 2, 3].map(|most| random_text(&mut random, &parts, most));
        let expected = text.replace(&find, &new);
        let result =
            |text: String, syntax| replace(&text, syntax, &find, &new).text.unwrap_or(text);
        assert_eq!(result(text.nfd().collect(), Syntax::Plain).nfc().to_string(), expected);
        let html = result(html_escape::encode_text(&text).replace('ä', "&auml;"), HTML);
        assert_eq!(html_escape::decode_html_entities(&html), expected);
    }
}

#[test]
fn whole_words_are_those_that_a_slow_search_finds() {
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..2000 {
        let [text, find] = [30, 4].map(|most| random_text(&mut random, &["a", "a", "-"], most));
        let mut expected = Vec::<std::ops::Range<usize>>::new();
        for at in (0..text.len()).filter(|at| text[*at..].starts_with(&find)) {
            let is_word = !text[..at].ends_with('a') && !text[at + find.len()..].starts_with('a');
            if is_word && expected.last().is_none_or(|last| last.end <= at) {
                expected.push(at..at + find.len());
            }
        }
        let matcher = Matcher::new(&find, false, true).unwrap();
        assert!(
            matcher.find(&text, Syntax::Plain).map(|it| it.range).eq(expected),
            "{text} {find}"
        );
    }
}

#[test]
fn a_replacement_in_broken_html_adds_and_removes_no_tag() {
    let mut random = fastrand::Rng::with_seed(3);
    let parts: Vec<_> =
        "<|>|<p|</|<b>|=|'|\"| |x|é|\u{301}|&|;|&#120;|<!--|-->|<script>|\r\n".split('|').collect();
    let tags = |text: &str| {
        html::Parts::new(text).filter(|(part, _)| matches!(part, html::Part::Tag(_))).count()
    };
    for _ in 0..5000 {
        let text = random_text(&mut random, &parts, 15);
        let result = replace(&text, MARKUP, "x", "y'\"<i> ").text.unwrap_or(text.clone());
        assert_eq!(tags(&result), tags(&text), "{text}");
    }
}

#[test]
fn json_keeps_its_keys_ids_links_and_spelling() {
    let json =
        r#"[ {"note":"A note, <a href=\"\/note\">note<\/a>", "id":"note"}, {"x":"\u00e9"} ]"#;
    assert!(is_json(json) && !is_json("[note]") && !is_json("\"note\""));
    let matcher = Matcher::new("note", false, false).unwrap();
    let replaced = matcher.replace_in_json(json, "\"b\" & c", usize::MAX).unwrap();
    let new = r#"[ {"note":"A \"b\" &amp; c, <a href=\"/note\">\"b\" &amp; c</a>", "id":"note"}, {"x":"\u00e9"} ]"#;
    assert_eq!(
        (replaced.text.as_deref(), replaced.changed, replaced.left_in_markup),
        (Some(new), 2, 3)
    );
}

#[test]
fn an_embeds_address_is_markup_and_a_footnotes_mark_ends_a_word() {
    let embed = "<div class=\"w\">\nhttps://example.com/Acme\n</div><p>Acme</p>";
    let replaced = replace(embed, HTML, "Acme", "Z");
    assert_eq!(
        (replaced.text.unwrap(), replaced.left_in_markup),
        (embed.replace(">Acme", ">Z"), 1)
    );
    assert_eq!(replace(embed, MARKUP, "Acme", "Z").text.unwrap(), embed.replace("Acme", "Z"));
    let word = Matcher::new("m", false, true).unwrap();
    assert_eq!(found(&word, "M m<sup class=fn><a href=#n>1</a></sup> m<sup>2</sup>", HTML), ["m"]);
}
