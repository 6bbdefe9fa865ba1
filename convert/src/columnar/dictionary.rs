//! One dictionary for a text column, over batches that each bring their own.

use arrow_array::Array;
use rocpd_query::Texts;
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct Dictionary {
    keys: FxHashMap<Box<str>, u32>,
    bytes: usize,
}

impl Dictionary {
    /// The keys in this dictionary of the first `rows` rows, less the NULLs. Only texts that they use enter it.
    pub fn rekey(&mut self, texts: &Texts, rows: usize) -> Vec<u32> {
        const UNSEEN: u32 = u32::MAX;
        let mut known = vec![UNSEEN; texts.dictionary().len()];
        let rekey = |(row, &own): (usize, &i32)| {
            let key = &mut known[own as usize];
            if *key == UNSEEN {
                *key = self.key(texts.get(row).unwrap_or_default());
            }
            *key
        };
        let own_keys = texts.keys().values()[..rows].iter().enumerate();
        match texts.keys().nulls() {
            None => own_keys.map(rekey).collect(),
            Some(nulls) => own_keys.filter(|&(row, _)| nulls.is_valid(row)).map(rekey).collect(),
        }
    }

    #[inline(never)]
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
