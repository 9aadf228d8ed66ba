//! Numbers as people write them.

/// With a point and no grouping, if `text` is a number whose decimal mark is `mark`.
pub fn read(text: &str, mark: char) -> Option<String> {
    let text = text.replace(['−', '–'], "-");
    let negated = (text.strip_prefix('-').or_else(|| text.strip_suffix('-')))
        .or_else(|| text.strip_prefix('(')?.strip_suffix(')'));
    let unsigned = negated.unwrap_or_else(|| text.strip_prefix('+').unwrap_or(&text));
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let (whole, fraction) = mantissa.split_once(mark).unwrap_or((mantissa, ""));
    let digits = ungrouped(whole)? + fraction;
    if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    // The point is moved in the text, so that no digit is rounded away.
    let exponent = exponent.parse::<i16>().ok().filter(|it| it.unsigned_abs() < 400)?;
    let decimals = fraction.len() as isize - isize::from(exponent);
    let (zeros, decimals) = ((-decimals).max(0) as usize, decimals.max(0) as usize);
    let digits = "0".repeat(decimals.saturating_sub(digits.len())) + &digits + &"0".repeat(zeros);
    let (whole, fraction) = digits.split_at(digits.len() - decimals);
    let plain = format!("{:0>1}.{}", whole.trim_start_matches('0'), fraction.trim_end_matches('0'));
    let sign = if negated.is_some() && plain != "0." { "-" } else { "" };
    Some(format!("{sign}{}", plain.trim_end_matches('.')))
}

/// Groups have three digits, but for the first. In India those before the last have two.
fn ungrouped(whole: &str) -> Option<String> {
    let is_separator = |c: &char| ".,'’ \u{A0}\u{2009}\u{202F}".contains(*c);
    let Some(separator) = whole.chars().find(is_separator) else { return Some(whole.to_owned()) };
    let groups: Vec<_> = whole.split(separator).collect();
    let [first, middle @ .., last] = &groups[..] else { return None };
    let fits = |size| (1..=size).contains(&first.len()) && middle.iter().all(|it| it.len() == size);
    let is_grouped = fits(3) || separator == ',' && fits(2);
    (is_grouped && last.len() == 3 && !first.starts_with('0')).then(|| groups.concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spelling_is_read_with_each_mark_that_fits() {
        for (text, with_point, with_comma) in [
            ("007", "7", "7"),
            ("1.234", "1.234", "1234"),
            ("0,123", "", "0.123"),
            ("1234.567", "1234.567", ""),
            ("1.234.567,50", "", "1234567.5"),
            ("12,34,567.5", "1234567.5", ""),
            ("1\u{A0}234,5", "", "1234.5"),
            ("1'234", "1234", "1234"),
            ("(.5)", "-0.5", ""),
            ("−0", "0", "0"),
            ("5-", "-5", "-5"),
            ("1.2E+03", "1200", ""),
            ("25e-4", "0.0025", "0.0025"),
            ("12345678901234567890.1", "12345678901234567890.1", ""),
        ] {
            assert_eq!(
                ['.', ','].map(|it| read(text, it).unwrap_or_default()),
                [with_point, with_comma]
            );
        }
        for text in ["", ".", "NaN", "inf", "1,2,3", "1 2", "5 kg", "5%", "--5", "1e", "25.03.2027"]
        {
            assert_eq!(['.', ','].map(|mark| read(text, mark)), [None, None], "{text}");
        }
    }
}
