use super::files::{kind, lines, read, text, zip};
use crate::{ErrorKind, document::extract};

const RELATIONSHIPS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";

fn root(name: &str, content: &str) -> String {
    format!("<{name} xmlns:r='{RELATIONSHIPS}'>{content}</{name}>")
}

/// Each kind with its target. The first has the id r1.
fn links(links: &[(&str, &str)]) -> String {
    let link = |((kind, target), id): (&(&str, &str), u8)| {
        let mode = if target.contains("://") { "External" } else { "Internal" };
        let kind = format!("{RELATIONSHIPS}/{kind}");
        format!("<Relationship Id='r{id}' Type='{kind}' Target='{target}' TargetMode='{mode}'/>")
    };
    root("Relationships", &links.iter().zip(1..).map(link).collect::<String>())
}

/// Each further part is named by its kind.
fn docx(body: &str, parts: &[(&str, &str)]) -> Vec<u8> {
    let mut linked = vec![("hyperlink", "https://example.com/terms")];
    linked.extend(parts.iter().map(|(kind, _)| (*kind, *kind)));
    let mut files = vec![
        ("_rels/.rels".to_owned(), links(&[("officeDocument", "word/main.xml")])),
        ("word/main.xml".to_owned(), root("document", &format!("<body>{body}</body>"))),
        ("word/_rels/main.xml.rels".to_owned(), links(&linked)),
    ];
    files.extend(parts.iter().map(|(kind, xml)| (format!("word/{kind}"), root(kind, xml))));
    zip(&files.iter().map(|(name, xml)| (name.as_str(), xml.as_str())).collect::<Vec<_>>())
}

fn p(text: &str) -> String {
    format!("<p><r><t>{text}</t></r></p>")
}

#[test]
fn nothing_stands_between_the_words_of_a_phrase() {
    let body = "<p><r><t>Acme </t></r><r><rPr><b/></rPr><t>Ltd</t><footnoteReference id='2'/></r>\
        <del><r><delText> never</delText></r></del><moveFrom><r><t> moved</t></r></moveFrom>\
        <ins><r><tab/><t>funds R&amp;D, a_b*, o\u{fb03}ce\u{ad}s</t></r></ins>\
        <r><drawing><txbxContent><p><r><t>In a box</t></r></p></txbxContent></drawing></r>\
        <hyperlink r:id='r1'><r><t> and terms</t></r></hyperlink><r><t>.</t></r></p>";
    let note = format!("<footnote id='0'><p/></footnote><footnote id='2'>{}</footnote>", p("Note"));
    let comment = format!("<comment author='Legal'>{}</comment>", p("Check this"));
    let margin = p("Draft");
    let parts =
        [("footnotes", &*note), ("comments", &comment), ("header", &margin), ("footer", &margin)];
    let expected = [
        "Acme Ltd funds R&D, a_b*, offices and terms. [^2] <https://example.com/terms>\n",
        "In a box\n",
        "[^2]: Note\n",
        "## Comments\n\n- Legal: Check this\n",
        "## Headers and footers\n\nDraft",
    ];
    assert_eq!(text(&docx(body, &parts)), lines(&expected));
}

#[test]
fn headings_and_clauses_keep_their_numbers() {
    let styles = "<style styleId='Kop1'><name val='heading 1'/>\
        <pPr><numPr><numId val='1'/></numPr></pPr></style>\
        <style styleId='Own'><basedOn val='Kop1'/></style>";
    let level = |depth, format, pattern| {
        format!(
            "<lvl ilvl='{depth}'><start val='1'/><numFmt val='{format}'/><lvlText val='{pattern}'/></lvl>"
        )
    };
    let levels =
        level(0, "decimal", "%1") + &level(1, "decimal", "%1.%2") + &level(2, "lowerRoman", "(%3)");
    let numbering = format!(
        "<abstractNum abstractNumId='7'>{levels}</abstractNum>\
         <num numId='1'><abstractNumId val='7'/></num>"
    );
    let heading = "<p><pPr><pStyle val='Own'/></pPr><r><t>Part</t></r></p>";
    let clause = |depth| {
        format!("<p><pPr><numPr><ilvl val='{depth}'/><numId val='1'/></numPr></pPr><t>Pay</t></p>")
    };
    let body = [heading, &clause(1), &clause(2), &clause(2), heading, &clause(1)].concat();
    assert_eq!(
        text(&docx(&body, &[("styles", styles), ("numbering", &numbering)])),
        "# 1 Part\n\n- 1.1 Pay\n    - (i) Pay\n    - (ii) Pay\n\n# 2 Part\n\n- 2.1 Pay\n"
    );
}

#[test]
fn a_table_keeps_its_columns_with_merged_and_nested_cells() {
    let cell = |text| format!("<tc>{}</tc>", p(text));
    let body = format!(
        "<tbl><tr><tc><tcPr><gridSpan val='2'/></tcPr>{}</tc>{}</tr>\
         <sdt><tr>{}{}<tc>{}<tbl><tr>{}</tr></tbl></tc></tr></sdt></tbl>",
        p("Wide"),
        cell("a|b"),
        cell("1"),
        cell("2"),
        p("outer"),
        cell("inner"),
    );
    let expected = ["| Wide | | a\\|b |", "| --- | --- | --- |", "| 1 | 2 | outer inner |"];
    assert_eq!(text(&docx(&body, &[])), lines(&expected));
}

#[test]
fn what_is_not_read_is_said() {
    let unread = read(&docx(&p("See the file."), &[("oleObject", "")])).unread;
    assert_eq!(unread.unwrap(), "A file that is embedded in it is not read.");
    let picture = "<p><r><drawing><docPr descr='scan.png'/></drawing></r></p>";
    assert_eq!(kind(&docx(picture, &[("image", "")])), ErrorKind::Scanned);
    assert_eq!(text(&docx("<p/>", &[])), "");
    assert_eq!(kind(&docx("<p>", &[])), ErrorKind::Broken);
    let file = docx(&p("Ten bytes"), &[]);
    assert_eq!(kind(&file[..file.len() / 2]), ErrorKind::Broken);
    assert!(extract(&file, 10).is_ok());
    assert_eq!(extract(&file, 9).unwrap_err().kind, ErrorKind::TooLarge);
}

#[test]
fn slides_come_in_their_order_with_notes_and_charts() {
    let shape = |kind, text| {
        format!(
            "<sp><nvSpPr><nvPr><ph type='{kind}'/></nvPr></nvSpPr><txBody>{}</txBody></sp>",
            p(text)
        )
    };
    let slide = |shapes: &str| root("sld", &format!("<cSld><spTree>{shapes}</spTree></cSld>"));
    let series = "<ser><tx><v>Sales</v></tx><cat><pt idx='0'><v>May</v></pt></cat>\
        <val><pt idx='0'><v>4.4000000000000004</v></pt></val></ser>";
    let order = "<sldIdLst><sldId id='9' r:id='r2'/><sldId id='8' r:id='r1'/></sldIdLst>";
    let file = zip(&[
        ("ppt/presentation.xml", &root("presentation", order)),
        ("ppt/_rels/presentation.xml.rels", &links(&[("slide", "a.xml"), ("slide", "/ppt/b.xml")])),
        ("ppt/a.xml", &slide("<graphicFrame><chart r:id='r1'/></graphicFrame>")),
        ("ppt/_rels/a.xml.rels", &links(&[("chart", "../chart.xml")])),
        ("chart.xml", &root("chartSpace", series)),
        ("ppt/b.xml", &slide(&(shape("body", "A point") + &shape("title", "Plan")))),
        ("ppt/_rels/b.xml.rels", &links(&[("notesSlide", "notes.xml")])),
        ("ppt/notes.xml", &root("notes", &shape("body", "Go slowly"))),
    ]);
    let expected = [
        "## Slide 1: Plan\n\n- A point\n\n### Notes\n\nGo slowly\n",
        "## Slide 2\n\n| | Sales |\n| --- | --- |\n| May | 4.4 |",
    ];
    assert_eq!(text(&file), lines(&expected));
}

#[test]
fn sheets_come_with_hidden_ones_and_far_cells() {
    let sheets = "<sheets><sheet name='Costs' r:id='r1'/>\
        <sheet name='Old' state='hidden' r:id='r2'/></sheets>";
    let styles = "<cellXfs><xf numFmtId='0'/><xf numFmtId='14'/><xf numFmtId='9'/></cellXfs>";
    let costs = "<sheetData><row r='1'><c r='A1' s='1'><v>46388</v></c><c r='B1' s='2'><v>0.07</v></c>\
        </row><row r='900000'><c r='XFD900000'><v>0.30000000000000004</v></c></row></sheetData>\
        <headerFooter><oddFooter>&amp;L&amp;\"Arial\"&amp;12R&amp;&amp;D</oddFooter></headerFooter>";
    let old =
        "<sheetData><row r='1'><c r='A1' t='inlineStr'><is><t>Kept</t></is></c></row></sheetData>";
    let file = zip(&[
        ("_rels/.rels", &links(&[("officeDocument", "xl/workbook.xml")])),
        ("xl/workbook.xml", &root("workbook", sheets)),
        (
            "xl/_rels/workbook.xml.rels",
            &links(&[
                ("worksheet", "worksheets/a.xml"),
                ("worksheet", "worksheets/b.xml"),
                ("styles", "styles.xml"),
            ]),
        ),
        ("xl/styles.xml", &root("styleSheet", styles)),
        ("xl/worksheets/a.xml", &root("worksheet", costs)),
        ("xl/worksheets/b.xml", &root("worksheet", old)),
        ("xl/worksheets/_rels/b.xml.rels", &links(&[("comments", "../comments.xml")])),
        ("xl/comments.xml", &root("comments", "<comment ref='A1'><t>Why?</t></comment>")),
    ]);
    let expected = [
        "## Costs\n\n| 2027-01-01 | 7% | |\n| --- | --- | --- |\n| | | 0.3 |\n",
        "### Headers and footers\n\nR&D\n",
        "## Old (hidden)\n\n| Kept |\n| --- |\n\n### Comments\n\n- A1: Why?",
    ];
    assert_eq!(text(&file), lines(&expected));
}
