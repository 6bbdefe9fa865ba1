//! One dictionary for a text column, over batches that each bring their own.

use rocpd_query::Texts;
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct Dictionary {
    keys: FxHashMap<Box<str>, u32>,
    bytes: usize,
}

impl Dictionary {
    /// Passes on each row's key in this dictionary. Only the texts that rows use enter it.
    #[inline]
    pub fn rekey(&mut self, texts: &Texts, rows: usize, mut each: impl FnMut(Option<u32>)) {
        let mut known: Vec<Option<u32>> = vec![None; texts.dictionary().len()];
        for row in 0..rows {
            each(
                texts.key(row).map(|own| {
                    *known[own].get_or_insert_with(|| self.key(texts.get(row).unwrap_or_default()))
                }),
            );
        }
    }

    fn key(&mut self, text: &str) -> u32 {
        self.keys.get(text).copied().unwrap_or_else(|| {
            let key = self.keys.len() as u32;
            self.keys.insert(text.into(), key);
            self.bytes += text.len();
            key
        })
    }

    /// The size of all its texts.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Its texts, in the order of their keys.
    pub fn texts(&self) -> Vec<&str> {
        let mut texts = vec![""; self.keys.len()];
        self.keys.iter().for_each(|(text, &key)| texts[key as usize] = text);
        texts
    }
}
