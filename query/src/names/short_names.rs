//! The one name that a kernel goes by on screens and pages.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use arrow_array::RecordBatch;
use rustc_hash::{FxHashMap, FxHashSet};

use super::demangle;
use super::family::{FAMILY_WIDTH, family, words};
use crate::{BatchBuilder, Cells, Columns, Result, Trace, Value};

/// The word that tells a kernel from its look-alikes is cut to this length.
const MOST_TAG_BYTES: usize = 12;
/// The digits of a digest that are shown. It takes more only if two look-alikes share the first few.
const DIGEST_WIDTHS: [usize; 2] = [4, 8];

/// Short names for a set of kernels. Different kernels never share one.
///
/// A short name starts with the kernel's *family*: its function, and after a colon the operation,
/// if the function only launches one. Where a family has several kernels, each also gets a `#` and
/// a word that only its whole name has, or else a digest of that name.
///
/// ```
/// use rocpd_query::ShortNames;
///
/// let all = ["void norm<float>(float*)", "void norm<half>(half*)", "void ck::kentry<2, ck::Fmha<8>>()"];
/// let names = ShortNames::of(all);
/// assert_eq!(all.map(|name| names.get(name)), ["norm#float", "norm#half", "kentry:Fmha"]);
/// assert!(ShortNames::selects("norm#half", all[1]) && !ShortNames::selects("norm#half", all[0]));
/// ```
#[derive(Clone, Debug, Default)]
pub struct ShortNames(FxHashMap<String, String>);

impl ShortNames {
    /// The most characters of a short name.
    pub const WIDTH: usize = FAMILY_WIDTH + 1 + MOST_TAG_BYTES;

    /// For these whole names, which may be mangled and may repeat. Their order does not matter.
    pub fn of<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        // Each family has kernels, and each kernel has the spellings under which it was given.
        let mut families = BTreeMap::<String, BTreeMap<Cow<'a, str>, Vec<&'a str>>>::new();
        for name in names.into_iter().collect::<FxHashSet<_>>() {
            let kernel = canonical(name);
            families.entry(family(&kernel)).or_default().entry(kernel).or_default().push(name);
        }
        let mut short_names = FxHashMap::default();
        for (family, kernels) in &families {
            let tags = tags(&kernels.keys().map(|kernel| &**kernel).collect::<Vec<_>>());
            for (spellings, tag) in kernels.values().zip(tags) {
                let short = if kernels.len() == 1 { family.clone() } else { format!("{family}#{tag}") };
                short_names.extend(spellings.iter().map(|&name| (name.to_owned(), short.clone())));
            }
        }
        Self(short_names)
    }

    /// For every kernel that ran in `trace`. Screens that start from this agree with each other.
    pub fn of_trace(trace: &Trace) -> Result<Self> {
        let mut names = BTreeSet::new();
        let distinct = |batch: RecordBatch| -> Result<Vec<String>> {
            let texts = batch.texts("name")?;
            let mut is_used = vec![false; texts.dictionary().len()];
            (0..batch.num_rows()).filter_map(|row| texts.key(row)).for_each(|key| is_used[key] = true);
            let used = texts.dictionary().zip(is_used).filter(|&(_, is_used)| is_used);
            Ok(used.map(|(name, _)| name.to_owned()).collect())
        };
        trace.scan("kernels").columns(&["name"]).run(distinct, |more| {
            names.extend(more);
            Ok(())
        })?;
        Ok(Self::of(names.iter().map(String::as_str)))
    }

    /// The short name, which is printable. A name that is not in the set gets its family.
    pub fn get(&self, name: &str) -> Cow<'_, str> {
        self.0.get(name).map_or_else(|| Cow::Owned(Self::family(name)), |short| short.as_str().into())
    }

    /// `table` with short names in the columns that `holds_names` picks. Other text there stays as it is.
    pub fn shorten(&self, table: &RecordBatch, holds_names: impl Fn(&str) -> bool) -> Result<RecordBatch> {
        let picked = table.schema_ref().fields().iter().map(|field| holds_names(field.name()));
        let columns: Vec<(Cells, bool)> = Cells::of_batch(table)?.into_iter().zip(picked).collect();
        let mut shortened = BatchBuilder::new(table.schema());
        for row in 0..table.num_rows() {
            shortened.push(columns.iter().map(|(cells, is_picked)| match cells.get(row) {
                Value::Text(name) if *is_picked => Value::Text(self.0.get(name).map_or(name, String::as_str)),
                value => value,
            }));
        }
        shortened.finish()
    }

    /// What the short names of a kernel and of its look-alikes start with: at most 40 characters.
    pub fn family(name: &str) -> String {
        family(&canonical(name))
    }

    /// Whether `short` stands for the kernel with this whole name. A family stands for all its kernels.
    pub fn selects(short: &str, name: &str) -> bool {
        let kernel = canonical(name);
        let Some(rest) = short.strip_prefix(&family(&kernel)) else { return false };
        rest.is_empty()
            || rest.strip_prefix('#').is_some_and(|tag| {
                tag_words(&kernel).any(|word| word == tag)
                    || DIGEST_WIDTHS.contains(&tag.len()) && digest(&kernel).starts_with(tag)
            })
    }
}

/// The same text for a kernel, whichever tool spelled its name.
fn canonical(name: &str) -> Cow<'_, str> {
    demangle(name.strip_suffix(" [clone .kd]").unwrap_or(name))
}

fn tag_words(kernel: &str) -> impl Iterator<Item = &str> {
    words(kernel).map(|word| &word[..word.floor_char_boundary(MOST_TAG_BYTES)])
}

/// For each of a family's kernels, what tells it from the others.
fn tags(kernels: &[&str]) -> Vec<String> {
    let mut holders = FxHashMap::<&str, usize>::default();
    for word in kernels.iter().flat_map(|kernel| tag_words(kernel).collect::<FxHashSet<_>>()) {
        *holders.entry(word).or_default() += 1;
    }
    let digests: Vec<String> = kernels.iter().map(|kernel| digest(kernel)).collect();
    let is_enough = |&width: &usize| {
        digests.iter().map(|digest| &digest[..width]).collect::<FxHashSet<_>>().len() == digests.len()
    };
    let [.., widest] = DIGEST_WIDTHS;
    let width = DIGEST_WIDTHS.into_iter().find(is_enough).unwrap_or(widest);
    let tag = |(kernel, digest): (&&str, &String)| {
        let own = tag_words(kernel).filter(|word| holders[word] == 1);
        // A type or a flag says more than a bare number, which is the second choice.
        let best = own.min_by_key(|word| word.starts_with(|first: char| first.is_ascii_digit()));
        best.unwrap_or(&digest[..width]).to_owned()
    };
    kernels.iter().zip(&digests).map(tag).collect()
}

/// A CRC, since users keep short names in scripts and it is the same in every build.
fn digest(kernel: &str) -> String {
    let mut crc = flate2::Crc::new();
    crc.update(kernel.as_bytes());
    format!("{:08x}", crc.sum())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn short<const N: usize>(all: [&str; N]) -> [String; N] {
        let names = ShortNames::of(all);
        all.map(|name| names.get(name).into_owned())
    }

    #[test]
    fn a_launcher_is_named_with_its_operation() {
        let cases = [
            ("_ZN7ck_tile6kentryILi1ENS_12Rmsnorm2dFwdIDF16bEEEEvv.kd", "kentry:Rmsnorm2dFwd"),
            (
                "void at::native::vectorized_elementwise_kernel<4, at::native::CUDAFunctor_add<float> >(int)",
                "vectorized_elementwise_kernel:add",
            ),
            (
                "void at::reduce_kernel<512, 1, at::ReduceOp<c10::BFloat16, at::MeanOps<float>, unsigned int> >()",
                "reduce_kernel:MeanOps",
            ),
            ("reduce_kernel(float*, Shape)", "reduce_kernel"),
            (
                "Cijk_Alik_Bljk_BBS_BH_Bias_UserArgs_MT16x16x256_MI16x16x1_SN",
                "Cijk_Alik_Bljk_BBS…MT16x16x256",
            ),
            ("a\x1bc", "a\\u{1b}c"),
            ("", "(unnamed)"),
        ];
        for (name, expected) in cases {
            assert_eq!(short([name]), [expected]);
        }
    }

    #[test]
    fn look_alikes_get_a_word_or_a_number_or_a_digest() {
        assert_eq!(short(["f<4, c10::Half>()", "f<8, float>()", "g(int)"]), ["f#Half", "f#float", "g"]);
        assert_eq!(short(["spin<1>(long)", "spin<2>(long)"]), ["spin#1", "spin#2"]);
        // These are the first digits of the CRC-32 of each name.
        assert_eq!(short(["f<true, false>()", "f<false, true>()"]), ["f#ab4b", "f#1abb"]);
    }

    #[test]
    fn the_spellings_of_one_kernel_are_not_look_alikes() {
        let all = ["_Z4axpyIfEvPT_.kd", "void axpy<float>(float*)", "void axpy<float>(float*) [clone .kd]"];
        assert_eq!(short(all), ["axpy"; 3]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 200, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_short_name_selects_its_kernel_and_no_other(
            all in prop::collection::btree_set(r"(f|kentry|x{45})(<([abé1]{1,2}(, |::|#)){1,3}>\(\)|(_[ab1]){0,3})", 1..12),
        ) {
            let names = ShortNames::of(all.iter().map(String::as_str));
            for name in &all {
                let short = names.get(name);
                prop_assert!(short.chars().count() <= ShortNames::WIDTH);
                let selected: Vec<_> = all.iter().filter(|other| ShortNames::selects(&short, other)).collect();
                prop_assert_eq!(selected, [name]);
            }
        }
    }
}
