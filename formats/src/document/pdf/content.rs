//! Follows the drawing instructions of a PDF's page, as far as they place text and pictures.

use std::{collections::BTreeMap, rc::Rc};

use hayro_syntax::{
    content::UntypedIter,
    object::{self, Dict, Name, Object, Stream},
    page::{Page, Resources},
};

use super::{
    encoding,
    font::{self, Font},
    spans::{Placed, Span, Spans},
};

/// Forms may draw each other in a circle.
const FORM_DEPTH: usize = 16;
/// So many curves on a page with no text are a drawing, or letters that were turned into shapes.
const DRAWING_CURVES: usize = 50;

/// By the bytes of their dictionaries, since pages share them.
pub type Fonts = BTreeMap<Vec<u8>, Rc<Font>>;

#[derive(Default)]
pub struct Content {
    pub spans: Vec<Span>,
    pub has_pictures: bool,
    pub picture_area: f32,
    /// Whether some text is in a font that does not say what its letters are.
    pub has_unmapped_words: bool,
    pub is_damaged: bool,
}

type Matrix = [f32; 6];
const IDENTITY: Matrix = [1.0, 0.0, 0.0, 1.0, 0.0, 0.0];

fn multiply([a, b, c, d, e, f]: Matrix, m: Matrix) -> Matrix {
    let turned = |x: f32, y: f32| (x * m[0] + y * m[2], x * m[1] + y * m[3]);
    let ((a, b), (c, d), (e, f)) = (turned(a, b), turned(c, d), turned(e, f));
    [a, b, c, d, e + m[4], f + m[5]]
}

fn shift(matrix: Matrix, x: f32, y: f32) -> Matrix {
    multiply([1.0, 0.0, 0.0, 1.0, x, y], matrix)
}

#[derive(Clone, Default)]
struct State {
    to_page: Matrix,
    font: Option<Rc<Font>>,
    size: f32,
    letter_spacing: f32,
    word_spacing: f32,
    stretch: f32,
    leading: f32,
}

struct Reader<'f> {
    fonts: &'f mut Fonts,
    state: State,
    /// Where the next glyph goes, and where its line started.
    cursor: Matrix,
    line: Matrix,
    /// What the file says that the next glyphs mean. The first of them takes it all.
    actual_text: Option<String>,
    unmapped_in_a_row: usize,
    curves: usize,
    spans: Spans,
    content: Content,
}

pub fn read(page: &Page, fonts: &mut Fonts) -> Content {
    let mut reader = Reader {
        fonts,
        state: State { to_page: IDENTITY, stretch: 1.0, ..State::default() },
        cursor: IDENTITY,
        line: IDENTITY,
        actual_text: None,
        unmapped_in_a_row: 0,
        curves: 0,
        spans: Spans::default(),
        content: Content::default(),
    };
    let streams = match page.raw().get::<Object>("Contents") {
        Some(Object::Array(list)) => {
            let streams: Vec<Stream> = list.filter_iter().collect();
            reader.content.is_damaged = streams.len() < list.raw_iter().count();
            streams
        }
        Some(Object::Stream(stream)) => vec![stream],
        _ => {
            reader.content.is_damaged = page.raw().get_ref("Contents").is_some();
            Vec::new()
        }
    };
    reader.run(&streams, page.resources(), 0);
    let has_pictures = reader.content.has_pictures || reader.curves > DRAWING_CURVES;
    Content { spans: reader.spans.finish(), has_pictures, ..reader.content }
}

impl Reader<'_> {
    fn run(&mut self, streams: &[Stream], resources: &Resources, depth: usize) {
        let mut data = Vec::new();
        for stream in streams {
            match stream.decoded_data() {
                Ok(decoded) => data.extend_from_slice(&decoded),
                Err(_) => self.content.is_damaged |= !stream.raw_data().trim_ascii().is_empty(),
            }
            data.push(b'\n');
        }
        // The parser stops at an error without a word, so a last instruction of our own tells.
        data.extend_from_slice(b"END");
        let mut instructions = UntypedIter::new(&data);
        let (mut saved, mut marks, mut is_whole) = (Vec::new(), Vec::new(), false);
        let mut named_fonts = BTreeMap::new();
        while let Some(instruction) = instructions.next() {
            let (mut n, mut last) = ([0.0; 6], None);
            for (index, operand) in instruction.operands().enumerate() {
                if let (Object::Number(number), Some(place)) = (operand, n.get_mut(index)) {
                    *place = number.as_f32();
                } else {
                    last = Some(operand);
                }
            }
            match (&**instruction.operator, last) {
                (b"q", _) => saved.push(self.state.clone()),
                (b"Q", _) => self.state = saved.pop().unwrap_or_else(|| self.state.clone()),
                (b"Tf", Some(Object::Name(name))) => {
                    let font = named_fonts.entry(name.to_vec()).or_insert_with(|| {
                        self.font(&resources.get_font(name).unwrap_or_default())
                    });
                    (self.state.font, self.state.size) = (Some(font.clone()), n[1]);
                }
                (b"Do", Some(Object::Name(name))) => self.draw(name, resources, depth),
                (b"BMC" | b"BDC", properties) => {
                    let text = actual_text(properties).filter(|_| self.actual_text.is_none());
                    marks.push(text.is_some());
                    self.actual_text = self.actual_text.take().or(text);
                }
                (b"EMC", _) => {
                    let ends_actual_text = marks.pop() == Some(true);
                    self.actual_text.take_if(|_| ends_actual_text);
                }
                (b"END", _) => is_whole = true,
                (operator, operand) => self.follow(operator, n, operand),
            }
        }
        self.content.is_damaged |= !is_whole;
    }

    fn follow(&mut self, operator: &[u8], n: [f32; 6], operand: Option<&Object>) {
        match operator {
            b"cm" => self.state.to_page = multiply(n, self.state.to_page),
            b"BT" => (self.cursor, self.line) = (IDENTITY, IDENTITY),
            b"Tm" => (self.cursor, self.line) = (n, n),
            b"Tc" => self.state.letter_spacing = n[0],
            b"Tw" => self.state.word_spacing = n[0],
            b"Tz" => self.state.stretch = n[0] / 100.0,
            b"TL" => self.state.leading = n[0],
            b"Td" => self.next_line(n[0], n[1]),
            b"TD" => {
                self.state.leading = -n[1];
                self.next_line(n[0], n[1]);
            }
            b"T*" | b"'" | b"\"" => {
                if operator == b"\"" {
                    (self.state.word_spacing, self.state.letter_spacing) = (n[0], n[1]);
                }
                self.next_line(0.0, -self.state.leading);
                operand.into_iter().for_each(|it| self.show(it));
            }
            b"Tj" | b"TJ" => match operand {
                Some(Object::Array(list)) => list.iter::<Object>().for_each(|it| self.show(&it)),
                _ => operand.into_iter().for_each(|it| self.show(it)),
            },
            b"BI" => self.picture(),
            b"c" | b"v" | b"y" => self.curves += 1,
            _ => {}
        }
    }

    fn font(&mut self, dict: &Dict) -> Rc<Font> {
        self.fonts.entry(dict.data().to_vec()).or_insert_with(|| Rc::new(Font::new(dict))).clone()
    }

    fn next_line(&mut self, x: f32, y: f32) {
        self.line = shift(self.line, x, y);
        self.cursor = self.line;
    }

    fn picture(&mut self) {
        let [a, b, c, d, ..] = self.state.to_page;
        self.content.has_pictures = true;
        self.content.picture_area += (a * d - b * c).abs();
    }

    fn draw(&mut self, name: &Name, resources: &Resources, depth: usize) {
        let Some(stream) = resources.get_x_object(name).filter(|_| depth < FORM_DEPTH) else {
            self.content.is_damaged = true;
            return;
        };
        if encoding::name(stream.dict(), "Subtype") == "Image" {
            return self.picture();
        }
        let (state, own) = (self.state.clone(), stream.dict().get("Resources").map(Resources::new));
        let matrix = font::numbers(stream.dict(), "Matrix").try_into().unwrap_or(IDENTITY);
        self.state.to_page = multiply(matrix, state.to_page);
        match own {
            Some(own) => self.run(&[stream], &own, depth + 1),
            None => self.run(&[stream], resources, depth + 1),
        }
        self.state = state;
    }

    /// A string, or a number that moves the cursor.
    fn show(&mut self, operand: &Object) {
        let font = self.state.font.clone().unwrap_or_else(|| self.font(&Dict::empty()));
        let State { size, stretch, letter_spacing, word_spacing, to_page, .. } = self.state;
        let (x, y) = if font.is_vertical { (0.0, -1.0) } else { (stretch, 0.0) };
        let mut moved = 0.0;
        match operand {
            Object::Number(forth) if font.is_vertical => moved = forth.as_f32() / 1000.0 * size,
            Object::Number(back) => moved = -back.as_f32() / 1000.0 * size,
            Object::String(string) => {
                // Places are measured along the line and across it, however the text is turned.
                let [a, b, c, d, e, f] = multiply(self.cursor, to_page);
                let along = (x * a + y * c, x * b + y * d);
                let scale = along.0.hypot(along.1).max(f32::MIN_POSITIVE).copysign(size);
                let (cos, sin) = (along.0 / scale, along.1 / scale);
                let mut placed = Placed {
                    angle: sin.atan2(cos).to_degrees().round() as i32,
                    left: 0.0,
                    right: 0.0,
                    baseline: f * cos - e * sin,
                    size: (size * font.height * c.hypot(d)).abs(),
                    is_bold: font.is_bold,
                };
                font.glyphs(string, &mut |glyph| {
                    let width = if font.is_vertical { size } else { glyph.width * size };
                    placed.left = e * cos + f * sin + moved * scale;
                    placed.right = placed.left + width * scale;
                    moved +=
                        width + letter_spacing + if glyph.is_space { word_spacing } else { 0.0 };
                    self.add(glyph.text.as_deref(), placed);
                });
            }
            _ => {}
        }
        self.cursor = shift(self.cursor, x * moved, y * moved);
    }

    fn add(&mut self, text: Option<&str>, placed: Placed) {
        let actual = self.actual_text.as_mut().map(std::mem::take);
        match actual.as_deref().or(text) {
            Some(text) => {
                self.unmapped_in_a_row = 0;
                self.spans.add(text, placed);
            }
            // One or two are a bullet or a sign of a formula.
            None => {
                self.unmapped_in_a_row += 1;
                self.content.has_unmapped_words |= self.unmapped_in_a_row > 2;
            }
        }
    }
}

fn actual_text(properties: Option<&Object>) -> Option<String> {
    let Object::Dict(properties) = properties? else { return None };
    Some(encoding::text_string(&properties.get::<object::String>("ActualText")?))
}
