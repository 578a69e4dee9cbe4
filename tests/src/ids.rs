//! Outcome ids are random, so snapshots number them instead.

/// Replaces each outcome id by `ID-1`, `ID-2` and so on, in order of first appearance.
pub fn number_ids(text: &str) -> String {
    let mut ids = Vec::new();
    for word in text.split(|c: char| !c.is_ascii_alphanumeric()) {
        if word.len() == 19 && word.chars().all(|c| c.is_ascii_hexdigit()) && !ids.contains(&word) {
            ids.push(word);
        }
    }
    (1..).zip(ids).fold(text.into(), |text, (number, id)| {
        text.replace(id, &format!("ID-{number}"))
    })
}
