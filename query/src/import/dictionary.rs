//! Keeps each distinct text of a file once, so that rows can be numbers.

use rustc_hash::FxHashMap;

#[derive(Default)]
pub(super) struct Dictionary {
    ids: FxHashMap<Box<[u8]>, i64>,
    texts: Vec<Box<str>>,
}

impl Dictionary {
    /// The number of the text that the file spells as `raw`. Only a new one is decoded.
    pub fn id(&mut self, raw: &[u8], decode: impl FnOnce(&[u8]) -> String) -> i64 {
        if let Some(&id) = self.ids.get(raw) {
            return id;
        }
        let id = self.texts.len() as i64;
        self.texts.push(decode(raw).into());
        self.ids.insert(raw.into(), id);
        id
    }

    pub fn get(&self, id: i64) -> Option<&str> {
        self.texts.get(usize::try_from(id).ok()?).map(|text| &**text)
    }

    /// The text `id`, or an empty one.
    pub fn text(&self, id: i64) -> &str {
        self.get(id).unwrap_or_default()
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.texts.iter().map(|text| &**text)
    }
}
