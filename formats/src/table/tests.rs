use std::io::{Cursor, Write};

use super::*;

fn lookup(header: &str) -> Lookup {
    let name = header.to_lowercase();
    let kind = match name.as_str() {
        "name" => Kind::Label,
        "title" => Kind::Text,
        "count" => Kind::Integer,
        "price" => Kind::Number,
        "done" => Kind::Boolean,
        "due" => Kind::Date,
        "tags" => Kind::List { options: vec!["Yes, please".into()] },
        _ => return Lookup::Unknown { suggestion: (name == "titel").then(|| "Title".into()) },
    };
    Lookup::Known { name, kind }
}

/// Each row as its number and cells, or as its error. Or else the error of the file.
fn shown(bytes: impl AsRef<[u8]>) -> String {
    let cell = |cell: &Cell| match cell {
        Cell::Absent => "?".to_owned(),
        Cell::Empty => String::new(),
        Cell::Value(value) => value.clone(),
        Cell::List(values) => format!("[{}]", values.join("+")),
    };
    let row = |row: Row| match row.cells {
        Ok(cells) => {
            format!("{}:{}", row.number, cells.iter().map(cell).collect::<Vec<_>>().join("|"))
        }
        Err(error) => error.to_string(),
    };
    match read(bytes.as_ref(), None, &lookup) {
        Ok(table) => table.map(row).collect::<Vec<_>>().join(" / "),
        Err(error) => format!("{:?}: {error}", error.kind),
    }
}

#[track_caller]
fn assert_says(bytes: impl AsRef<[u8]>, expected: &str) {
    let shown = shown(bytes);
    assert!(shown.contains(expected), "{shown}");
}

#[test]
fn a_sheet_as_people_save_it_gives_clean_values() {
    for (file, rows) in [
        ("Name,Title\n007,=SUM(A1)\nb,", "2:007|=SUM(A1) / 3:b|"),
        (
            "\u{FEFF}List, 2027\r\n\r\n NAME ;;Price;\r\na;;1.234;\r\n;;;\r\nb;; 2,5 ;\r\n",
            "4:a|1234 / 6:b|2.5",
        ),
        ("sep=|\nName|Done\na|WAHR\nb|No", "2:a|true / 3:b|false"),
        ("Name\tTitle\ra\t\"Yes\" she said\r\t5\" disk", "2:a|\"Yes\" she said / 3:|5\" disk"),
        ("Name, Title\na, \" x,\n\"\"y\"\" \" \nb, \"#N/A\"", "2:a| x,\n\"y\"  / 3:b|#N/A"),
        ("Name,Count,Price\na,\"1,200\",1.234,\nb,3.0,1,", "2:a|1200|1.234 / 3:b|3|1"),
        ("Due\n01.02.2027\n25.03.2027 9:30", "2:2027-02-01 / 3:2027-03-25T09:30:00"),
        ("Due\n1/2/2027 12:05 AM\n3/25/2027", "2:2027-01-02T00:05:00 / 3:2027-03-25"),
        (
            "Due\n2/2/2027\n1 Mar 2027 14:00\n2027/3/1",
            "2:2027-02-02 / 3:2027-03-01T14:00:00 / 4:2027-03-01",
        ),
        ("Due\n2027-03-01T09:30:00+01:00", "2:2027-03-01T09:30:00+01:00"),
        (
            "Name|Tags\na|x, y\nb|yes, please\nc|/a,b; 7",
            "2:a|[x+y] / 3:b|[yes, please] / 4:c|[/a,b+7]",
        ),
        ("Name,Title\n", ""),
        ("Name,Title,Tags\ne\u{301},e\u{301},e\u{301}", "2:é|e\u{301}|[é]"),
        (
            "{\"Title\":1.10,\"Tags\":[\"a,b\",7]}\n\n{\"title\":null,\"Price\":1.234}",
            "1:1.10|[a,b+7]|? / 3:|?|1.234",
        ),
    ] {
        assert_eq!(shown(file), rows);
    }
    let utf_16 = "\u{FEFF}Name\tCount\r\nü\t1".encode_utf16().flat_map(u16::to_le_bytes);
    assert_eq!(shown(utf_16.collect::<Vec<_>>()), "2:ü|1");
}

#[test]
fn a_bad_row_is_named_with_its_column_and_the_cause() {
    for (file, error) in [
        ("Due\n01/02/2027", "Row 2, column Due: \"01/02/2027\" may mean 2027-02-01 or 2027-01-02"),
        ("Due\n1/2/2027\n25/3/2027\n3/25/2027", "other cells disagree"),
        ("Due\n25/03/27", "two digits"),
        ("Due\n30.02.2027", "not a day"),
        ("Due\n46471", "is a number"),
        ("Name;Price\na;1.234", "may mean 1.234 or 1234"),
        ("Name,Price\na,\"1,234\"", "may mean 1234 or 1.234"),
        ("Count,Price\n1.000,\"2,5\"", "may mean 1 or 1000"),
        ("Count\n2.5\n3", "not a whole number. / 3:3"),
        ("Price\n5²", "not a number"),
        ("Done\nmaybe", "not true or false"),
        ("Title\n#N/A", "Row 2, column Title: the cell holds the spreadsheet error #N/A."),
        ("Name,Title\na,b,c", "Row 2, column C: \"c\" is in a column that has no header"),
        ("Price,Title\n1,5,\n2,b", "Row 2 has 3 cells, and the header has 2"),
        ("Name,Title\na,b\nc", "Row 3 has 1 cell,"),
        ("Name,Title\nName,Title", "repeats the header"),
        ("Name,Count\na,1\nTotal,1", "Row 3 looks like a row of totals"),
        ("{\"Name\":1}\n{\"Name\":\"b", "1:1 / Row 2 is cut short"),
        ("{\"Name\":1,\"name\":2}", "twice"),
        ("// A list\n{\"Name\":1}", "Row 1 is not one JSON object, from character 1. / 2:1"),
        ("{\"Name\":[1]}", "not a single value"),
    ] {
        assert_says(file, error);
    }
}

#[test]
fn a_bad_file_is_refused_with_the_cause() {
    for (file, error) in [
        (
            &b"Name;Titel\na;b"[..],
            "UnknownColumn: The column \"Titel\" (did you mean Title?) is not",
        ),
        (b"{\"Name\":1}\n{\"Size\":2}", "UnknownColumn: The column \"Size\""),
        (b"Name,NAME", "\"Name\" and \"NAME\" are both name"),
        (b"a;b\n1;2", "no header with a known column. It has \"a\", \"b\"."),
        (b" \n", "is empty"),
        (b"Name,Title\na,\"b\nc,d\n", "Invalid: Row 2, cell 2: a quote"),
        (b"Name,Title\na,\"b\nc,\"d\"\n", "Invalid: Row 2, cell 2: a quote"),
        (b"[{\"Name\":1}]", "no array"),
        (b"{\"Name\":", "Invalid: Row 1 is cut short"),
        (b"Name\nM\xFCller", "EncodingNeeded"),
        (b"\xD0\xCF\x11\xE0", ".xls"),
        (b"\0\0\0\0\x01", "not CSV"),
    ] {
        assert_says(file, error);
    }
    assert_says(vec![0; limits::FILE_BYTES + 1], "TooLarge");
    assert_says("Name,".repeat(limits::COLUMNS + 1), "TooLarge");
    assert_says("Name\n".to_owned() + &"a\n".repeat(limits::ROWS + 1), "over 1000000 rows");
}

#[test]
fn a_table_is_read_by_the_page_on_another_thread() {
    let mut table = read(b"List\nName\n\xFC\nb\nc", Some("windows-1252"), &lookup).unwrap();
    assert_eq!((table.by_ref().take(2).count(), table.len()), (2, 1));
    table.rewind();
    let first = std::thread::spawn(move || table.next()).join().unwrap().unwrap();
    assert_eq!(first, Row { number: 3, cells: Ok(vec![Cell::Value("ü".into())]) });
}

/// Style 1 is a date, and style 2 shows three digits.
fn workbook(sheets: &[&str]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let mut add = |name: &str, xml: &str| {
        archive.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(xml.as_bytes()).unwrap();
    };
    let link = |id: usize, kind: &str, target: &str| {
        let kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
        format!("<Relationship Id='r{id}' Type='{kinds}/{kind}' Target='{target}'/>")
    };
    let (mut names, mut links) = (String::new(), String::new());
    for (id, sheet) in sheets.iter().enumerate() {
        add(&format!("xl/worksheets/{id}.xml"), &format!("<worksheet>{sheet}</worksheet>"));
        names += &format!("<sheet name='S{id}' r:id='r{id}'/>");
        links += &link(id, "worksheet", &format!("worksheets/{id}.xml"));
    }
    let root = link(0, "officeDocument", "xl/workbook.xml");
    add("_rels/.rels", &format!("<Relationships>{root}</Relationships>"));
    add("xl/_rels/workbook.xml.rels", &format!("<Relationships>{links}</Relationships>"));
    add("xl/workbook.xml", &format!("<workbook><sheets>{names}</sheets></workbook>"));
    add(
        "xl/styles.xml",
        "<styleSheet><numFmts><numFmt numFmtId='164' formatCode='000'/></numFmts><cellXfs>\
         <xf numFmtId='0'/><xf numFmtId='22'/><xf numFmtId='164'/></cellXfs></styleSheet>",
    );
    archive.finish().unwrap().into_inner()
}

/// A cell that is not given as XML is a text.
fn sheet(rows: &[&[&str]]) -> String {
    let cell = |cell: &&str| match cell.starts_with('<') {
        true => cell.to_string(),
        false => format!("<c t='inlineStr'><is><t>{cell}</t></is></c>"),
    };
    let row = |row: &&[&str]| format!("<row>{}</row>", row.iter().map(cell).collect::<String>());
    format!("<sheetData>{}</sheetData>", rows.iter().map(row).collect::<String>())
}

#[test]
fn a_workbook_gives_what_excel_shows() {
    let (sum, date) =
        ("<c><v>0.30000000000000004</v></c>", "<c s='1'><v>46471.395833333336</v></c>");
    let rows = sheet(&[
        &["A list"],
        &["Title", "Price", "Due", "Done"],
        &["<c s='2'><v>7</v></c>", sum, date, "<c t='b'><v>1</v></c>"],
        &[],
        &["=A1", "<c><v>1.234</v></c>", "<c s='1'><v>46471</v></c>"],
        &["<c t='e'><v>#N/A</v></c>"],
        &["<c><f>A1</f></c>"],
        &["merged"],
        &["", "1"],
        &["<c r='XFD1048576'><v>1</v></c>"],
    ]);
    let file = workbook(&[&(rows + "<mergeCells><mergeCell ref='A8:A9'/></mergeCells>")]);
    assert_says(&file, "3:007|0.3|2027-03-25T09:30:00|true / 5:=A1|1.234|2027-03-25| / Row 6");
    assert_says(&file, "Row 6, column Title: the cell holds the spreadsheet error #N/A");
    assert_says(&file, "Row 7, column Title: the formula has no saved result");
    assert_says(&file, "8:merged||| / Row 9, column Title: the cell is merged");
    assert_says(&file, "Row 1048576, column XFD");
    assert_says(&file[..file.len() - 30], "cut short");
}

#[test]
fn a_long_sheet_loses_nothing() {
    let texts: Vec<_> = (0..60).map(|row| format!("{row:02}").repeat(5000)).collect();
    let cells: Vec<_> = ["Title"].into_iter().chain(texts.iter().map(String::as_str)).collect();
    let file = workbook(&[&sheet(&cells.chunks(1).collect::<Vec<_>>())]);
    let rows = read(&file, None, &lookup).unwrap().flat_map(|row| row.cells.unwrap());
    assert!(rows.eq(texts.into_iter().map(Cell::Value)));
}

#[test]
fn the_sheet_with_known_columns_is_the_one_that_is_meant() {
    let data = sheet(&[&["Name"], &["a"]]);
    let notes = sheet(&[&["Read me"]]);
    let misspelt = sheet(&[&["Name", "Count", "Titel"]]);
    assert_eq!(shown(workbook(&[&notes, &data, &sheet(&[])])), "2:a");
    assert_says(workbook(&[&data, &notes, &data]), "could be meant: \"S0\", \"S2\".");
    assert_says(workbook(&[&data, &misspelt]), "could be meant");
    assert_says(workbook(&[&notes, &misspelt]), "did you mean Title");
    assert_says(workbook(&[&sheet(&[])]), "is empty");
}

#[test]
fn an_archive_is_held_to_its_stated_sizes_and_the_limit() {
    let with_size = |size: u32| {
        let mut file = workbook(&[&sheet(&[&["Name"]])]);
        let entry = memchr::memmem::find(&file, b"PK\x01\x02").unwrap();
        file[entry + 24..entry + 28].copy_from_slice(&size.to_le_bytes());
        file
    };
    assert_says(with_size(limits::UNPACKED_BYTES as u32 + 1), "TooLarge");
    assert_says(with_size(1), "damaged");
}

#[test]
fn any_text_comes_back_from_quotes_and_no_text_is_a_crash() {
    let mut random = fastrand::Rng::with_seed(1);
    let parts =
        ["a", "é", "\"", ",", ";", "\t", "|", "\r", "\n", " ", "1", ".", ":", "-", "\u{FEFF}"];
    for _ in 0..500 {
        let mut text = || (0..8).map(|_| parts[random.usize(..parts.len())]).collect::<String>();
        let (value, noise) = (text() + "z" + &text(), text() + &text());
        let (gap, end) = (parts[random.usize(3..7)], ["\n", "\r\n", "\r", ""][random.usize(..4)]);
        let file = format!("Count{gap}Title\n1{gap}\"{}\"{end}", value.replace('"', "\"\""));
        assert_eq!(shown(file), format!("2:1|{value}"));
        if let Ok(table) = read(format!("Due;Price\n{noise}").as_bytes(), None, &lookup) {
            assert!(table.map(|row| row.number).is_sorted_by(|a, b| a < b));
        }
    }
}
