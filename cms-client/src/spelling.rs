//! Matching what someone typed against the names that exist.

const MOST_NAMES_LISTED: usize = 25;

/// The entry named `input`: the exact one, else the only one that differs in letter case.
pub fn find_ignoring_case<'a, T: 'a>(
    entries: impl IntoIterator<Item = &'a T> + Clone,
    name: impl Fn(&T) -> &str,
    input: &str,
) -> Option<&'a T> {
    let exact = entries.clone().into_iter().find(|entry| name(entry) == input);
    exact.or_else(|| {
        let input = input.to_lowercase();
        let mut alike = entries.into_iter().filter(|entry| name(entry).to_lowercase() == input);
        alike.next().filter(|_| alike.next().is_none())
    })
}

/// A sentence for an error message: the nearest of `names`, or else what there is to choose from.
pub fn suggestion<'a>(input: &str, names: impl IntoIterator<Item = &'a str>) -> String {
    let names: Vec<&str> = names.into_iter().collect();
    match nearest(input, names.iter().copied()) {
        Some(name) => format!("Did you mean {name}?"),
        None if names.is_empty() => "There are none to choose from.".to_owned(),
        None if names.len() > MOST_NAMES_LISTED => {
            format!("Choose from: {}, and more.", names[..MOST_NAMES_LISTED].join(", "))
        }
        None => format!("Choose from: {}.", names.join(", ")),
    }
}

/// The one of `names` that `input` is most likely a misspelling of.
pub fn nearest<'a>(input: &str, names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let input: String = input.chars().take(100).flat_map(char::to_lowercase).collect();
    let likeness = |name: &'a str| (strsim::jaro_winkler(&input, &name.to_lowercase()), name);
    let near = names.into_iter().map(likeness).filter(|(likeness, _)| *likeness > 0.84);
    near.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, name)| name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn letter_case_is_forgiven_only_where_one_name_fits() {
        let names = ["Status", "URL", "Url"];
        let find = |input| find_ignoring_case(&names, |name| name, input).copied();
        assert_eq!(find("status"), Some("Status"));
        assert_eq!(find("Url"), Some("Url"));
        assert_eq!(find("url"), None);
    }

    #[test]
    fn a_suggestion_is_the_nearest_name_or_all_of_them() {
        assert_eq!(suggestion("Staus", ["DueDate", "Status"]), "Did you mean Status?");
        assert_eq!(suggestion("x", ["DueDate", "Status"]), "Choose from: DueDate, Status.");
    }
}
