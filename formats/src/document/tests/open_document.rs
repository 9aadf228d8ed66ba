use super::files::{kind, lines, text, zip};
use crate::ErrorKind;

const MEDIA_TYPE: (&str, &str) = ("mimetype", "application/vnd.oasis.opendocument.text");

fn file(body: &str) -> Vec<u8> {
    let content = format!(
        "<document-content xmlns:draw='urn:oasis:names:tc:opendocument:xmlns:drawing:1.0'>\
         <automatic-styles><list-style name='L'><number level='1' num-format='1' num-suffix='.'/>\
         </list-style><style name='H'><table-properties display='false'/></style>\
         </automatic-styles><body>{body}</body></document-content>"
    );
    let styles =
        "<styles><master-page name='M'><footer><p>Draft</p></footer></master-page></styles>";
    zip(&[MEDIA_TYPE, ("content.xml", &content), ("styles.xml", styles)])
}

#[test]
fn a_text_has_its_asides_after_it_and_no_deleted_words() {
    let body = "<text><tracked-changes><deletion><p>Gone</p></deletion></tracked-changes>\
        <h outline-level='2'>Terms</h><p>Acme<note><note-citation>1</note-citation>\
        <note-body><p>Note</p></note-body></note><s/><span>Ltd</span>\
        <annotation><creator>Legal</creator><p>Check</p></annotation>\
        <draw:frame><draw:text-box><p>In a box</p></draw:text-box></draw:frame> pays.</p>\
        <list style-name='L'><list-item><p>One</p><list><list-item><p>Below</p></list-item></list>\
        </list-item><list-item><p>Two</p></list-item></list></text>";
    let expected = [
        "## Terms\n\nAcme Ltd pays. [^1]\n\nIn a box\n",
        "1. One\n    - Below\n2. Two\n",
        "[^1]: Note\n\n## Comments\n\n- Legal: Check\n\n## Headers and footers\n\nDraft",
    ];
    assert_eq!(text(&file(body)), lines(&expected));
}

#[test]
fn a_sheet_repeats_its_text_up_to_the_limit() {
    let sheet = |last: &str| {
        file(&format!(
            "<spreadsheet><table name='Old' style-name='H'><table-row>\
             <table-cell number-columns-repeated='2'><p>7%</p></table-cell></table-row>\
             <table-row number-rows-repeated='1048575'><table-cell number-columns-repeated='16384'>\
             {last}</table-cell></table-row></table></spreadsheet>"
        ))
    };
    let expected =
        "## Old (hidden)\n\n| 7% | 7% |\n| --- | --- |\n\n## Headers and footers\n\nDraft\n";
    assert_eq!(text(&sheet("")), expected);
    assert_eq!(kind(&sheet("<p>x</p>")), ErrorKind::TooLarge);
}

#[test]
fn a_slide_has_its_title_and_notes() {
    let body = "<presentation><draw:page><draw:frame><p>A point</p></draw:frame>\
        <draw:frame class='title'><p>Plan</p></draw:frame><notes><p>Go slowly</p></notes>\
        </draw:page></presentation>";
    assert_eq!(text(&file(body)), "## Slide 1: Plan\n\nA point\n\n### Notes\n\nGo slowly\n");
}

#[test]
fn a_password_is_told_by_the_manifest() {
    let manifest = ("META-INF/manifest.xml", "<manifest><encryption-data/></manifest>");
    assert_eq!(kind(&zip(&[MEDIA_TYPE, manifest, ("content.xml", "?")])), ErrorKind::Locked);
}
