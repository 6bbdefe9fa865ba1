//! Gives the slices of one block their names, categories and annotations.

use arrow_array::RecordBatch;
use rocpd_query::{Columns, Result, Texts};
use rustc_hash::FxHashMap;

use super::attachments::Attached;
use super::block::{Event, Pool, StringId, Strings};
use super::extdata::Extdata;
use super::layers::{Layer, Note, Title};
use crate::timeline::{Category, Numbers, Roster, UNNAMED, category_of};

const TIME_NOTES: [&str; 3] = ["begin_ns", "end_ns", "delta_ns"];

/// A text column whose entries are interned when they are first used.
struct Interned {
    texts: Texts,
    pool: Pool,
    /// For each entry of the dictionary, its id once it has one, and 0 if it is to be passed over.
    ids: Vec<Option<StringId>>,
}

impl Interned {
    fn new(batch: &RecordBatch, column: &str, pool: Pool) -> Result<Self> {
        let texts = batch.texts(column)?;
        let ids = texts.dictionary().map(|text| text.is_empty().then_some(0)).collect();
        Ok(Self { texts, pool, ids })
    }

    /// The id of what `show` makes of a row's text.
    #[inline(always)]
    fn shown(&mut self, row: usize, strings: &mut Strings, show: fn(&str) -> &str) -> Option<StringId> {
        let intern = || strings.intern(self.pool, show(self.texts.get(row).unwrap_or_default()));
        Some(*self.ids[self.texts.key(row)?].get_or_insert_with(intern)).filter(|&id| id != 0)
    }

    #[inline(always)]
    fn get(&mut self, row: usize, strings: &mut Strings) -> Option<StringId> {
        self.shown(row, strings, |text| text)
    }
}

/// Annotation values that are made from numbers, of which there are few different ones.
struct Spelled<K> {
    latest: Option<(K, StringId)>,
    ids: FxHashMap<K, StringId>,
}

impl<K: Copy + Eq + std::hash::Hash> Spelled<K> {
    fn new() -> Self {
        Self { latest: None, ids: FxHashMap::default() }
    }

    #[inline(always)]
    fn get(&mut self, key: K, strings: &mut Strings, spell: impl FnOnce() -> String) -> StringId {
        if let Some((_, id)) = self.latest.filter(|(latest, _)| *latest == key) {
            return id;
        }
        let id = *self.ids.entry(key).or_insert_with(|| strings.intern(Pool::AnnotationValue, &spell()));
        self.latest = Some((key, id));
        id
    }
}

/// A [`Note`] with its columns at hand and its name interned.
enum Bound {
    Number(StringId, Numbers),
    Text(StringId, Interned),
    Fixed(StringId, StringId),
    Agent(StringId, Numbers, Spelled<i64>),
    Size(StringId, Box<[Numbers; 3]>, Spelled<[i64; 3]>),
    Operation(StringId, Interned),
    Graph([StringId; 2], Numbers, Numbers),
    Kfd,
}

pub struct Annotator<'a> {
    roster: &'a Roster,
    recording: usize,
    titles: Vec<Interned>,
    default_title: StringId,
    categories: Option<Interned>,
    default_category: StringId,
    time_names: [StringId; 3],
    /// The column, and each entry of its dictionary.
    extdata: Option<(Texts, Vec<Extdata>)>,
    notes: Vec<Bound>,
    attached: Option<(Numbers, Attached)>,
}

impl<'a> Annotator<'a> {
    pub fn new(
        layer: &Layer,
        roster: &'a Roster,
        batch: &RecordBatch,
        attached: &[RecordBatch],
        strings: &mut Strings,
    ) -> Result<Self> {
        let (columns, default_title) = match layer.title {
            Title::Fixed(title) => (&[][..], title),
            Title::FirstOf(columns) => (columns, UNNAMED),
            Title::Message => (&["name"][..], UNNAMED),
        };
        let (categories, default_category) = match layer.category {
            Category::Fixed(category) => (None, category),
            Category::OfRow => (Some(Interned::new(batch, "category", Pool::Category)?), category_of("")),
        };
        let extdata = matches!(layer.title, Title::Message).then(|| batch.texts("extdata")).transpose()?;
        let extdata = extdata.map(|texts| (texts.clone(), texts.dictionary().map(Extdata::parse).collect()));
        let mut taken = TIME_NOTES.to_vec();
        let time_names = TIME_NOTES.map(|name| strings.intern(Pool::AnnotationName, name));
        let notes = layer.notes.iter().map(|&note| bind(note, batch, strings, &mut taken));
        let notes = notes.collect::<Result<_>>()?;
        let attached = Some(Attached::index(attached, &taken, strings)?).filter(|rows| !rows.is_empty());
        Ok(Self {
            roster,
            recording: roster.recording(batch)?,
            titles: columns
                .iter()
                .map(|name| Interned::new(batch, name, Pool::EventName))
                .collect::<Result<_>>()?,
            default_title: strings.intern(Pool::EventName, default_title),
            categories,
            default_category: strings.intern(Pool::Category, default_category),
            time_names,
            extdata,
            notes,
            attached: attached
                .map(|rows| Numbers::of(batch, "event_id").map(|ids| (ids, rows)))
                .transpose()?,
        })
    }

    /// `start` and `end` are the row's times as stored.
    #[inline]
    pub fn annotate(&mut self, row: usize, start: i64, end: i64, event: &mut Event<'_>) {
        let extdata = self.extdata.as_ref().and_then(|(texts, entries)| entries.get(texts.key(row)?));
        let title = match extdata.and_then(|extdata| extdata.message.as_deref()) {
            Some(message) => Some(event.strings.intern(Pool::EventName, message)),
            None => self.titles.iter_mut().find_map(|titles| titles.get(row, event.strings)),
        };
        let category = self.categories.as_mut().and_then(|all| all.shown(row, event.strings, category_of));
        event.title(title.unwrap_or(self.default_title), category.unwrap_or(self.default_category));
        event.integer(self.time_names[0], start);
        event.integer(self.time_names[1], end);
        event.integer(self.time_names[2], end.saturating_sub(start));
        for note in &mut self.notes {
            match note {
                Bound::Number(name, numbers) => {
                    if let Some(number) = numbers.get(row) {
                        event.integer(*name, number);
                    }
                }
                Bound::Operation(name, _) if let Some(Extdata { operation: Some(text), .. }) = extdata => {
                    event.new_text(*name, text);
                }
                Bound::Text(name, texts) | Bound::Operation(name, texts) => {
                    if let Some(text) = texts.get(row, event.strings) {
                        event.text(*name, text);
                    }
                }
                Bound::Fixed(name, text) => event.text(*name, *text),
                Bound::Agent(name, indexes, spelled) => {
                    if let Some(index) = indexes.get(row) {
                        let spell = || self.roster.agent(self.recording, Some(index)).hyphenated();
                        let text = spelled.get(index, event.strings, spell);
                        event.text(*name, text);
                    }
                }
                Bound::Size(name, sizes, spelled) => {
                    let size = std::array::from_fn(|axis| sizes[axis].get(row).unwrap_or_default());
                    let text = spelled.get(size, event.strings, || spell_size(size));
                    event.text(*name, text);
                }
                Bound::Graph(names, graphs, nodes) => {
                    if let Some(graph) = graphs.get(row).filter(|&graph| graph != 0) {
                        event.integer(names[0], graph);
                        event.integer(names[1], nodes.get(row).unwrap_or_default());
                    }
                }
                Bound::Kfd => {
                    extdata.iter().flat_map(|data| &data.kfd).for_each(|field| annotate_kfd(field, event))
                }
            }
        }
        if let Some((events, attached)) = &self.attached
            && let Some(event_id) = events.get(row)
        {
            attached.annotate(event_id, event);
        }
    }
}

fn bind(
    note: Note,
    batch: &RecordBatch,
    strings: &mut Strings,
    taken: &mut Vec<&'static str>,
) -> Result<Bound> {
    let mut named = |name| {
        taken.push(name);
        strings.intern(Pool::AnnotationName, name)
    };
    let (numbers, texts) =
        (|column| Numbers::of(batch, column), |column| Interned::new(batch, column, Pool::AnnotationValue));
    Ok(match note {
        Note::Number(name, column) => Bound::Number(named(name), numbers(column)?),
        Note::Text(name, column) => Bound::Text(named(name), texts(column)?),
        Note::Fixed(name, text) => Bound::Fixed(named(name), strings.intern(Pool::AnnotationValue, text)),
        Note::Agent(name, column) => Bound::Agent(named(name), numbers(column)?, Spelled::new()),
        Note::Size(name, &[x, y, z]) => {
            Bound::Size(named(name), Box::new([numbers(x)?, numbers(y)?, numbers(z)?]), Spelled::new())
        }
        Note::Operation => Bound::Operation(named("operation"), texts("name")?),
        Note::Graph => {
            let columns @ [graph, node] = ["graph_exec_id", "graph_node_id"];
            Bound::Graph(columns.map(named), numbers(graph)?, numbers(node)?)
        }
        Note::Kfd => Bound::Kfd,
    })
}

fn spell_size([x, y, z]: [i64; 3]) -> String {
    format!("{} (x={x}, y={y}, z={z})", x.saturating_mul(y).saturating_mul(z))
}

fn annotate_kfd((name, value): &(&str, serde_json::Value), event: &mut Event<'_>) {
    let name = event.strings.intern(Pool::AnnotationName, name);
    match (value.as_i64(), value.as_str()) {
        (Some(number), _) => event.integer(name, number),
        (_, Some(text)) => event.new_text(name, text),
        _ => event.new_text(name, &value.to_string()),
    }
}
