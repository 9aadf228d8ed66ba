//! The cells of a file, packed into chunks of whole rows. An empty cell or row takes no room.

use std::{collections::BTreeMap, io::Read};

use flate2::{
    Compression,
    bufread::{DeflateDecoder, DeflateEncoder},
};

use super::limits;
use crate::{Error, Result};

/// Ends a cell's text. UTF-8 never has this byte.
const END: u8 = 0xFF;
/// Small enough for the allocator to put chunks where a closed workbook's texts were.
const CHUNK_BYTES: usize = 32 << 10;
const _: () = assert!(limits::UNPACKED_BYTES / CHUNK_BYTES < u16::MAX as usize);

/// What the file itself says that a cell is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stored {
    Text,
    /// With a decimal point and no grouping.
    Number,
    /// In ISO 8601.
    Date,
    /// An array or an object.
    Json,
    /// The text says what is wrong with the cell.
    Fault,
    /// The text says what is wrong with the row.
    RowFault,
}

#[derive(Debug, Clone, Copy)]
pub struct RawCell<'a> {
    /// From 0.
    pub position: usize,
    pub stored: Stored,
    pub text: &'a str,
}

#[derive(Debug, Clone, Copy)]
pub struct RawRow {
    /// As a person sees it.
    pub number: u32,
    /// How many fields a line of CSV has, with the empty ones.
    pub width: u32,
    chunk: u16,
    start: u16,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Csv { separator: u8 },
    Xlsx,
    JsonLines,
}

#[derive(Debug)]
pub struct Grid {
    pub format: Format,
    pub rows: Vec<RawRow>,
    /// The last row of each merged range, by its first column and row.
    pub merged: BTreeMap<(usize, u32), u32>,
    /// For each cell its `Stored`, its position in two bytes, its text and `END`.
    chunks: Vec<Vec<u8>>,
    /// How many of the chunks are compressed.
    compressed: usize,
    text_bytes: usize,
}

impl Grid {
    pub fn new(format: Format) -> Self {
        let (rows, merged) = Default::default();
        Self { format, rows, merged, chunks: vec![Vec::new()], compressed: 0, text_bytes: 0 }
    }

    pub fn push(&mut self, number: u32, position: usize, stored: Stored, text: &str) -> Result<()> {
        self.text_bytes += text.len() + 4;
        limits::check(self.text_bytes, limits::UNPACKED_BYTES, "bytes in its cells")?;
        limits::check(position, u16::MAX.into(), "cells in a row")?;
        let mut last = self.chunks.len() - 1;
        if self.rows.last().is_none_or(|row| row.number != number) {
            // The exact limit is checked once the header is known.
            let below_header = self.rows.len().saturating_sub(limits::HEADER_ROWS);
            limits::check(below_header, limits::ROWS, "rows")?;
            if self.chunks[last].len() >= CHUNK_BYTES {
                self.chunks[last].shrink_to_fit();
                self.chunks.push(Vec::new());
                last += 1;
            }
            let (chunk, start) = (last as u16, self.chunks[last].len() as u16);
            self.rows.push(RawRow { number, width: 0, chunk, start });
        }
        let [low, high] = (position as u16).to_le_bytes();
        for bytes in [&[stored as u8, low, high], text.as_bytes(), &[END]] {
            self.chunks[last].extend_from_slice(bytes);
        }
        Ok(())
    }

    /// Makes room while a grid is filled. No cell can be read until `decompress` is called.
    pub fn compress(&mut self) -> Result<()> {
        while let [full, _, ..] = &mut self.chunks[self.compressed..] {
            *full = read_all(DeflateEncoder::new(&full[..], Compression::fast()))?;
            self.compressed += 1;
        }
        Ok(())
    }

    pub fn decompress(&mut self) -> Result<()> {
        for chunk in &mut self.chunks[..std::mem::take(&mut self.compressed)] {
            *chunk = read_all(DeflateDecoder::new(&chunk[..]))?;
        }
        Ok(())
    }

    /// The cells of the row at this index of `rows`.
    pub fn cells(&self, index: usize) -> impl Iterator<Item = RawCell<'_>> {
        use Stored::*;
        let row = self.rows[index];
        let chunk = &self.chunks[usize::from(row.chunk)];
        let next = self.rows.get(index + 1).filter(|next| next.chunk == row.chunk);
        let mut rest = &chunk[row.start.into()..next.map_or(chunk.len(), |next| next.start.into())];
        std::iter::from_fn(move || {
            let (&[stored, low, high], tail) = rest.split_first_chunk()?;
            let length = memchr::memchr(END, tail)?;
            rest = &tail[length + 1..];
            Some(RawCell {
                position: u16::from_le_bytes([low, high]).into(),
                stored: [Text, Number, Date, Json, Fault, RowFault][usize::from(stored)],
                text: str::from_utf8(&tail[..length]).ok()?,
            })
        })
    }

    pub fn is_merged_upward(&self, position: usize, number: u32) -> bool {
        let above = self.merged.range((position, 0)..(position, number)).next_back();
        above.is_some_and(|(_, last)| number <= *last)
    }
}

fn read_all(mut reader: impl Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).map_err(|error| Error::invalid(error.to_string()))?;
    bytes.shrink_to_fit();
    Ok(bytes)
}
