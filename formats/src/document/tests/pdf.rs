use super::files::{kind, lines, read, text};
use crate::ErrorKind;

const PICTURE: &str = "q 595 0 0 842 0 0 cm /Picture Do Q ";

fn stream(entries: &str, data: &str) -> String {
    format!("<< {entries} /Length {} >>\nstream\n{data}\nendstream", data.len())
}

fn pdf_with(pages: &[&str], page_entries: &str, trailer_entries: &str) -> Vec<u8> {
    let composite = "/Subtype /Type0 /Encoding /Identity-H /DescendantFonts [<< /DW 500 >>]";
    let resources = format!(
        "/XObject << /Picture 3 0 R /Form 4 0 R >> /Font << /Unmapped << {composite} >> \
         /Mapped << {composite} /ToUnicode 5 0 R >> /F << /Subtype /Type1 /BaseFont /Helvetica \
         /Encoding << /BaseEncoding /WinAnsiEncoding /Differences [1 /fi] >> >> >>"
    );
    let kids: String = (0..pages.len()).map(|index| format!("{} 0 R ", 6 + index * 2)).collect();
    let mut objects = vec![
        "<< /Type /Catalog /Pages 2 0 R >>".to_owned(),
        format!(
            "<< /Type /Pages /Kids [{kids}] /Count {} /MediaBox [0 0 595 842] \
             /Resources << {resources} >> >>",
            pages.len()
        ),
        stream("/Subtype /Image /Width 1 /Height 1", "x"),
        stream("/Subtype /Form /Matrix [1 0 0 1 0 -100]", &at(72, 700, "In a form")),
        stream("", "2 beginbfchar <0001> <05D0> <0002> <05D1> endbfchar"),
    ];
    for page in pages {
        let content = objects.len() + 2;
        objects.push(format!(
            "<< /Type /Page /Parent 2 0 R /Contents {content} 0 R {page_entries} >>"
        ));
        objects.push(stream("", page));
    }
    let (mut file, mut table) = ("%PDF-1.7\n".to_owned(), "0000000000 65535 f \n".to_owned());
    for (object, number) in objects.iter().zip(1..) {
        table += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    let (size, start) = (objects.len() + 1, file.len());
    let trailer = format!("<< /Size {size} /Root 1 0 R {trailer_entries} >>");
    format!("{file}xref\n0 {size}\n{table}trailer\n{trailer}\nstartxref\n{start}\n%%EOF\n").into()
}

fn pdf(pages: &[&str]) -> Vec<u8> {
    pdf_with(pages, "", "")
}

fn at(x: u32, y: u32, text: &str) -> String {
    format!("BT /F 10 Tf {x} {y} Td ({text}) Tj ET ")
}

#[test]
fn lines_become_running_text() {
    let first = "BT /F 20 Tf 72 760 Td (Terms) Tj /F 10 Tf 12 TL 0 -30 Td \
        [(The \\001rm)-280(i)20(s well known for R&D, and this agree-)] TJ \
        (ment with Acme Ltd is as good as any well-) ' (known one, and it goes on) ' ET";
    let items = at(72, 730, "\\225") + &at(90, 730, "Paper") + &at(72, 718, "2. Ink");
    let second = at(72, 760, "to the next page.") + &items + "/Form Do";
    let expected = [
        "# Terms\n",
        "The firm is well known for R&D, and this agreement with Acme Ltd is as good as any \
         well-known one, and it goes on to the next page.\n",
        "- Paper\n2. Ink\n\nIn a form",
    ];
    assert_eq!(text(&pdf(&[first, &second])), lines(&expected));
}

#[test]
fn a_phrase_survives_the_ways_in_which_it_is_drawn() {
    let out_of_order = at(103, 700, "Ltd") + &at(72, 500, "Later.") + &at(74, 700, "Acme");
    for (page, expected) in [
        (&*out_of_order, "Acme Ltd\n\nLater.\n"),
        ("BT /F 10 Tf 2 Tc (Acme Ltd) Tj ET", "Acme Ltd\n"),
        ("BT /F 10 Tf 0 1 -1 0 300 300 Tm [(Acme)-300(Ltd)] TJ ET", "Acme Ltd\n"),
        ("BT /F 10 Tf [(Caf\\264)440(e)] TJ ET", "Café\n"),
        ("BT /Mapped 10 Tf <00020001> Tj ET", "\u{5d0}\u{5d1}\n"),
        (
            "BT /Unmapped 10 Tf /Span << /ActualText (Acme) >> BDC <000100020003> Tj EMC ET",
            "Acme\n",
        ),
    ] {
        assert_eq!(text(&pdf(&[page])), expected);
    }
}

#[test]
fn a_cell_keeps_its_wrapped_lines_and_its_column() {
    let cells = [
        (72, 700, "Supplier"),
        (200, 700, "Unit"),
        (300, 700, "Price"),
        (72, 680, "Harbour"),
        (72, 668, "Paper Ltd"),
        (300, 680, "4.80"),
    ];
    let page = cells.map(|(x, y, text)| at(x, y, text)).concat();
    let expected =
        ["| Supplier | Unit | Price |", "| --- | --- | --- |", "| Harbour Paper Ltd | | 4.80 |"];
    assert_eq!(text(&pdf(&[&page])), lines(&expected));
}

#[test]
fn a_table_that_is_drawn_by_column_is_read_by_row() {
    let cell = |index: u32| at(72 + index / 5 * 100, 700 - index % 5 * 12, &index.to_string());
    let expected = "| 0 | 5 | 10 |\n| --- | --- | --- |\n| 1 | 6 | 11 |\n| 2 | 7 | 12 |\n\
        | 3 | 8 | 13 |\n| 4 | 9 | 14 |\n";
    assert_eq!(text(&pdf(&[&(0..15).map(cell).collect::<String>()])), expected);
}

#[test]
fn comments_and_the_values_of_a_form_are_text() {
    let annotations = "/Annots [<< /Subtype /Text /Contents <FEFF00C9> >> \
        << /Subtype /Widget /Parent << /T (Firm) /V (Acme Ltd) >> >>]";
    let expected = "## Form fields\n\n- Firm: Acme Ltd\n\n## Comments\n\n- Page 1: É\n";
    assert_eq!(text(&pdf_with(&[""], annotations, "")), expected);
}

#[test]
fn pages_that_are_not_read_are_named() {
    let (words, unmapped) = (at(72, 700, "Words"), "BT /Unmapped 10 Tf <000100020003> Tj ET");
    let stamped = PICTURE.to_owned() + &words;
    let file = pdf(&[&words, "", PICTURE, PICTURE, &stamped, unmapped, "BT (never closed"]);
    assert_eq!(
        read(&file).unread.unwrap(),
        "Pages 3 and 4 are only pictures. Page 5 is mostly a picture. Page 6 has text in a font \
         that does not say which letters it draws. Page 7 is damaged."
    );
    assert_eq!(kind(&pdf(&[PICTURE])), ErrorKind::Scanned);
    assert_eq!(kind(&pdf(&[unmapped])), ErrorKind::Scanned);
}

#[test]
fn a_file_that_is_cut_short_never_passes_for_whole() {
    let file = pdf(&[&at(72, 700, "One"), &at(72, 700, "Two")]);
    for length in 5..file.len() {
        match crate::document::extract(&file[..length], 100) {
            Ok(read) => assert!(read.unread.is_some() || read.text == "One\n\nTwo\n", "{length}"),
            Err(error) => assert_eq!(error.kind, ErrorKind::Broken),
        }
    }
}

#[test]
fn a_password_is_reported() {
    let key = "ab".repeat(32);
    let entries = format!(
        "/ID [<01> <01>] /Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <{key}> /U <{key}> >>"
    );
    assert_eq!(kind(&pdf_with(&[""], "", &entries)), ErrorKind::Locked);
}
