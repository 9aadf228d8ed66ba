//! Makes a PNG, JPEG, GIF or WebP picture small enough for a model.

use std::{fmt::Display, io::Cursor};

use jpeg_encoder::ColorType;
use zune_jpeg::zune_core::{bytestream::ZCursor, colorspace::ColorSpace, options::DecoderOptions};

use crate::{Error, ErrorKind, Result};

const MAX_SIDE: u32 = 2000;
pub const MAX_BYTES: usize = 750_000;
/// Of a picture that is decoded, at up to four bytes each.
const MAX_PIXELS: usize = 100_000_000;

const PNG: &str = "image/png";
const JPEG: &str = "image/jpeg";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fitted {
    pub bytes: Vec<u8>,
    pub mime_type: &'static str,
    pub width: u32,
    pub height: u32,
    /// Its width and height before, when upright.
    pub original: (u32, u32),
}

/// Whether the picture is small enough and upright as it is. Reads only its header.
pub fn fits(bytes: &[u8]) -> bool {
    bytes.len() <= MAX_BYTES && open(bytes).is_ok_and(|source| source.fits())
}

/// Gives a picture that fits back unchanged. Of an animation that does not, its first frame.
pub fn fit(bytes: &[u8]) -> Result<Fitted> {
    let source = open(bytes)?;
    let (mime_type, orientation, (width, height)) =
        (source.mime_type, source.orientation, source.size);
    let original = if orientation > 4 { (height, width) } else { (width, height) };
    if bytes.len() <= MAX_BYTES && source.fits() {
        return Ok(Fitted { bytes: bytes.to_vec(), mime_type, width, height, original });
    }
    let (width, height) = (width as usize, height as usize);
    if width.saturating_mul(height) > MAX_PIXELS {
        let message = format!("The picture has over {MAX_PIXELS} pixels, which is the limit.");
        return Err(Error::too_large(message));
    }
    let data = (source.decode)()?;
    let channels = data.len().checked_div(width * height).filter(|it| (1..=4).contains(it));
    let pixels =
        Pixels { width, height, channels: channels.ok_or_else(|| broken("it is empty"))?, data };
    let mut side = width.max(height).min(MAX_SIDE as usize);
    loop {
        let small = pixels.shrunk(side).upright(orientation);
        if let Some((bytes, mime_type)) = small.encode(mime_type == JPEG)? {
            let (width, height) = (small.width as u32, small.height as u32);
            return Ok(Fitted { bytes, mime_type, width, height, original });
        }
        side = side * 3 / 4;
    }
}

fn broken(cause: impl Display) -> Error {
    let cause = cause.to_string();
    Error::new(
        ErrorKind::Broken,
        format!("The picture is damaged or cut short ({:.100}).", cause.trim()),
    )
}

/// A picture whose header has been read.
struct Source<'a> {
    mime_type: &'static str,
    size: (u32, u32),
    /// EXIF's, from 1 for upright to 8.
    orientation: u32,
    decode: Box<dyn FnOnce() -> Result<Vec<u8>> + 'a>,
}

impl Source<'_> {
    fn fits(&self) -> bool {
        self.size.0.max(self.size.1) <= MAX_SIDE && self.orientation == 1
    }
}

fn open(bytes: &[u8]) -> Result<Source<'_>> {
    match bytes {
        [0x89, b'P', b'N', b'G', ..] => open_png(bytes),
        [0xff, 0xd8, 0xff, ..] => open_jpeg(bytes),
        [b'G', b'I', b'F', b'8', ..] => open_gif(bytes),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => open_webp(bytes),
        _ => Err(Error::invalid("The file is not a PNG, JPEG, GIF or WebP picture.")),
    }
}

fn open_png(bytes: &[u8]) -> Result<Source<'_>> {
    let mut decoder = png::Decoder::new(Cursor::new(bytes));
    decoder.set_transformations(png::Transformations::normalize_to_color8());
    let mut reader = decoder.read_info().map_err(broken)?;
    let (size, orientation) =
        (reader.info().size(), orientation(reader.info().exif_metadata.as_deref()));
    let decode = Box::new(move || {
        let mut data = vec![0; reader.output_buffer_size().unwrap_or(0)];
        reader.next_frame(&mut data).map_err(broken)?;
        Ok(data)
    });
    Ok(Source { mime_type: PNG, size, orientation, decode })
}

fn open_jpeg(bytes: &[u8]) -> Result<Source<'_>> {
    let options = DecoderOptions::default().jpeg_set_out_colorspace(ColorSpace::RGB);
    let options = options.set_max_width(u16::MAX.into()).set_max_height(u16::MAX.into());
    let mut decoder = zune_jpeg::JpegDecoder::new_with_options(ZCursor::new(bytes), options);
    decoder.decode_headers().map_err(broken)?;
    let size = decoder.info().map_or((0, 0), |info| (info.width.into(), info.height.into()));
    let orientation = orientation(decoder.exif().map(Vec::as_slice));
    let decode = Box::new(move || decoder.decode().map_err(broken));
    Ok(Source { mime_type: JPEG, size, orientation, decode })
}

fn open_gif(bytes: &[u8]) -> Result<Source<'_>> {
    let mut options = gif::DecodeOptions::new();
    options.set_color_output(gif::ColorOutput::RGBA);
    options.check_frame_consistency(true);
    let mut decoder = options.read_info(bytes).map_err(broken)?;
    let (width, height) = (decoder.width(), decoder.height());
    let decode = Box::new(move || {
        let frame =
            decoder.read_next_frame().map_err(broken)?.ok_or_else(|| broken("it is empty"))?;
        // A frame may cover only a part of the picture.
        let mut data = vec![0; usize::from(width) * usize::from(height) * 4];
        let rows = frame.buffer.chunks(usize::from(frame.width.max(1)) * 4);
        for (row, y) in rows.zip(usize::from(frame.top)..) {
            let start = (y * usize::from(width) + usize::from(frame.left)) * 4;
            data[start..start + row.len()].copy_from_slice(row);
        }
        Ok(data)
    });
    Ok(Source {
        mime_type: "image/gif",
        size: (width.into(), height.into()),
        orientation: 1,
        decode,
    })
}

fn open_webp(bytes: &[u8]) -> Result<Source<'_>> {
    let mut decoder = image_webp::WebPDecoder::new(Cursor::new(bytes)).map_err(broken)?;
    decoder.set_memory_limit(MAX_PIXELS * 4);
    let size = decoder.dimensions();
    let orientation = orientation(decoder.exif_metadata().ok().flatten().as_deref());
    let decode = Box::new(move || {
        let mut data = vec![0; decoder.output_buffer_size().unwrap_or(0)];
        decoder.read_image(&mut data).map_err(broken)?;
        Ok(data)
    });
    Ok(Source { mime_type: "image/webp", size, orientation, decode })
}

/// EXIF is a TIFF file, whose first table has entries of 12 bytes. This is that of tag 274.
fn orientation(exif: Option<&[u8]>) -> u32 {
    let tiff = exif.map(|it| it.strip_prefix(b"Exif\0\0").unwrap_or(it)).unwrap_or_default();
    let number = |start: usize, length: usize| {
        let bytes = tiff.get(start..)?.get(..length)?.iter();
        let add = |sum: usize, byte: &u8| sum << 8 | usize::from(*byte);
        Some(if tiff.starts_with(b"MM") { bytes.fold(0, add) } else { bytes.rfold(0, add) })
    };
    let found = number(4, 4).and_then(|table| {
        let mut entries = (0..number(table, 2)?).map(|index| table + 2 + index * 12);
        number(entries.find(|entry| number(*entry, 2) == Some(274))? + 8, 2)
    });
    found.filter(|it| (1..=8).contains(it)).unwrap_or(1) as u32
}

struct Pixels {
    width: usize,
    height: usize,
    /// Grey or red, green and blue, and then perhaps opacity.
    channels: usize,
    data: Vec<u8>,
}

/// For each of `to` new pixels, the old ones that it covers, each with its share.
fn shares(from: usize, to: usize) -> impl Iterator<Item = Vec<(usize, f32)>> {
    (0..to).map(move |index| {
        let (start, end) = (index * from, (index + 1) * from);
        let share =
            |old: usize| (end.min((old + 1) * to) - start.max(old * to)) as f32 / from as f32;
        (start / to..end.div_ceil(to)).map(|old| (old, share(old))).collect()
    })
}

impl Pixels {
    /// Each new pixel is the mean of the area that it covers, so no thin stroke drops out.
    fn shrunk(&self, side: usize) -> Self {
        let (longest, channels) = (self.width.max(self.height), self.channels);
        let scaled = |length: usize| ((length * side + longest / 2) / longest).max(1);
        let (width, height) = (scaled(self.width), scaled(self.height));
        let (colours, stride) = (channels - usize::from(channels % 2 == 0), self.width * channels);
        let columns: Vec<_> = shares(self.width, width).collect();
        let (mut data, mut sums) =
            (Vec::with_capacity(width * height * channels), vec![0.0; stride]);
        for rows in shares(self.height, height) {
            sums.fill(0.0);
            for (y, share) in rows {
                let row = &self.data[y * stride..][..stride];
                if colours == channels {
                    sums.iter_mut().zip(row).for_each(|(sum, it)| *sum += f32::from(*it) * share);
                    continue;
                }
                // The colour of a transparent pixel must not tint its neighbours.
                for (sums, pixel) in sums.chunks_mut(channels).zip(row.chunks(channels)) {
                    let weight = f32::from(pixel[colours]) * share;
                    (0..colours).for_each(|it| sums[it] += f32::from(pixel[it]) * weight);
                    sums[colours] += weight;
                }
            }
            for column in &columns {
                let mean = |channel| {
                    column.iter().map(|(x, share)| sums[x * channels + channel] * share).sum()
                };
                let opacity: f32 = if colours == channels { 1.0 } else { mean(colours) };
                data.extend((0..colours).map(|it| (mean(it) / opacity + 0.5) as u8));
                data.extend((colours < channels).then_some((opacity + 0.5) as u8));
            }
        }
        Self { width, height, channels, data }
    }

    fn upright(self, orientation: u32) -> Self {
        if orientation == 1 {
            return self;
        }
        let Self { width, height, channels, .. } = self;
        let (new_width, new_height) =
            if orientation > 4 { (height, width) } else { (width, height) };
        let mut data = Vec::with_capacity(self.data.len());
        for (x, y) in (0..new_height).flat_map(|y| (0..new_width).map(move |x| (x, y))) {
            let (x, y) = if orientation > 4 { (y, x) } else { (x, y) };
            let x = if matches!(orientation, 2 | 3 | 7 | 8) { width - 1 - x } else { x };
            let y = if matches!(orientation, 3 | 4 | 6 | 7) { height - 1 - y } else { y };
            data.extend_from_slice(&self.data[(y * width + x) * channels..][..channels]);
        }
        Self { width: new_width, height: new_height, channels, data }
    }

    /// The sharpest form that is small enough. Text is easier to read in a coarse JPEG than in
    /// fewer pixels, so the quality goes down before the size does.
    fn encode(&self, is_photo: bool) -> Result<Option<(Vec<u8>, &'static str)>> {
        // Writing stops with an error when this is full.
        let mut room = vec![0; MAX_BYTES];
        let mut rest = &mut room[..];
        if !is_photo && self.write_png(&mut rest).is_ok() {
            let length = MAX_BYTES - rest.len();
            return Ok(Some((room[..length].to_vec(), PNG)));
        }
        let flat = self.on_white();
        let colour = if self.channels < 3 { ColorType::Luma } else { ColorType::Rgb };
        for quality in [90, 75, 55] {
            let mut bytes = Vec::new();
            let encoder = jpeg_encoder::Encoder::new(&mut bytes, quality);
            encoder.encode(&flat, self.width as u16, self.height as u16, colour).map_err(broken)?;
            if bytes.len() <= MAX_BYTES {
                return Ok(Some((bytes, JPEG)));
            }
        }
        Ok(None)
    }

    fn write_png(&self, target: &mut &mut [u8]) -> Result<(), png::EncodingError> {
        use png::ColorType::{Grayscale, GrayscaleAlpha, Rgb, Rgba};
        let mut encoder = png::Encoder::new(target, self.width as u32, self.height as u32);
        encoder.set_color([Grayscale, GrayscaleAlpha, Rgb, Rgba][self.channels - 1]);
        let mut writer = encoder.write_header()?;
        let mut stream = writer.stream_writer()?;
        std::io::Write::write_all(&mut stream, &self.data)?;
        stream.finish()?;
        writer.finish()
    }

    fn on_white(&self) -> Vec<u8> {
        if self.channels % 2 == 1 {
            return self.data.clone();
        }
        let mut flat = Vec::with_capacity(self.data.len());
        for (opacity, colours) in self.data.chunks(self.channels).filter_map(<[u8]>::split_last) {
            let ink = |colour: &u8| u16::from(255 - colour) * u16::from(*opacity) / 255;
            flat.extend(colours.iter().map(|colour| 255 - ink(colour) as u8));
        }
        flat
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn png(width: usize, height: usize, channels: usize, data: Vec<u8>) -> Vec<u8> {
        let mut file = vec![0; data.len() * 2 + 1000];
        let mut rest = &mut file[..];
        Pixels { width, height, channels, data }.write_png(&mut rest).unwrap();
        let unused = rest.len();
        file[..file.len() - unused].to_vec()
    }

    fn pixels(fitted: &Fitted) -> Vec<u8> {
        assert!(fits(&fitted.bytes));
        (open(&fitted.bytes).unwrap().decode)().unwrap()
    }

    #[test]
    fn a_small_picture_stays_and_a_wide_one_keeps_its_thin_strokes() {
        let small = png(2, 1, 1, vec![0, 255]);
        assert_eq!(fit(&small).unwrap().bytes, small);
        let wide = png(4000, 2, 1, [0, 200].repeat(4000));
        let fitted = fit(&wide).unwrap();
        assert_eq!((fitted.mime_type, fitted.width, fitted.original), (PNG, 2000, (4000, 2)));
        assert_eq!(pixels(&fitted), [100; 2000]);
        assert_eq!(fit(&wide[..wide.len() / 2]).unwrap_err().kind, ErrorKind::Broken);
    }

    #[test]
    fn a_heavy_picture_becomes_a_jpeg_on_white() {
        let mut data = vec![0; 600 * 600 * 4];
        fastrand::Rng::with_seed(1).fill(&mut data[600 * 32 * 4..]);
        let fitted = fit(&png(600, 600, 4, data)).unwrap();
        assert_eq!((fitted.mime_type, fitted.width), (JPEG, 600));
        assert_eq!(pixels(&fitted)[..3], [255; 3]);
    }

    #[test]
    fn a_photo_is_turned_upright() {
        let mut file = Vec::new();
        let mut encoder = jpeg_encoder::Encoder::new(&mut file, 90);
        let exif = b"Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0";
        encoder.add_app_segment(1, exif.to_vec()).unwrap();
        encoder.encode(&[[0; 8], [255; 8]].concat().repeat(8), 16, 8, ColorType::Luma).unwrap();
        assert!(!fits(&file));
        let fitted = fit(&file).unwrap();
        assert_eq!((fitted.width, fitted.height, fitted.original), (8, 16, (8, 16)));
        let data = pixels(&fitted);
        assert!(data[0] < 10 && data[data.len() - 1] > 245, "the left side is now the top");
    }
}
