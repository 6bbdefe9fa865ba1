//! Gives the slices of one block their names, categories and annotations.
//!
//! All that a layer declares is first made a column of numbers, with text as the ids of interned
//! strings. One tight loop then writes any of them.

use arrow_array::RecordBatch;
use arrow_buffer::ScalarBuffer;
use rocpd_query::{Columns, Result, Texts};
use rustc_hash::FxHashMap;

use super::attachments::Attached;
use super::block::{Event, Pool, StringId, Strings};
use super::extdata::Extdata;
use super::fields::{annotation, event};
use super::layers::{Layer, Note, Title};
use super::wire::{ABSENT, PairColumn};
use crate::timeline::{Category, Numbers, Roster, UNNAMED, category_of};

/// A value for each row, or [`ABSENT`].
type Column = ScalarBuffer<i64>;

pub struct Annotator {
    titles: Column,
    categories: Column,
    notes: Vec<PairColumn>,
    /// The `extdata` column and each entry of its dictionary, if any has fields of the kernel driver's.
    kfd: Option<(Texts, Vec<Extdata>)>,
    attached: Option<(Numbers, Attached)>,
}

impl Annotator {
    pub fn new(
        layer: &Layer,
        roster: &Roster,
        batch: &RecordBatch,
        attached: &[RecordBatch],
        strings: &mut Strings,
    ) -> Result<Self> {
        let extdata = batch.texts("extdata").ok();
        let extdata = extdata.map(|texts| (texts.clone(), texts.dictionary().map(Extdata::parse).collect()));
        let mut binder = Binder { batch, roster, strings, extdata, notes: Vec::new(), names: Vec::new() };
        let (starts, ends) = (binder.numbers(layer.times[0])?, binder.numbers(layer.times[1])?);
        let durations = starts.iter().zip(&ends).map(|(start, end)| end.saturating_sub(*start)).collect();
        for (name, times) in [("begin_ns", starts), ("end_ns", ends), ("delta_ns", durations)] {
            binder.add(name, annotation::INTEGER, times);
        }
        layer.notes.iter().try_for_each(|&note| binder.bind(note))?;
        let (titles, categories) = (binder.titles(layer.title)?, binder.categories(layer.category)?);

        let wants_kfd = layer.notes.iter().any(|note| matches!(note, Note::Kfd));
        let kfd = binder.extdata.filter(|(_, all)| wants_kfd && all.iter().any(|data| !data.kfd.is_empty()));
        let attached =
            Some(Attached::index(attached, &binder.names, binder.strings)?).filter(|rows| !rows.is_empty());
        let attached =
            attached.map(|rows| Numbers::of(batch, "event_id").map(|ids| (ids, rows))).transpose()?;
        Ok(Self { titles, categories, notes: binder.notes, kfd, attached })
    }

    #[inline]
    pub fn annotate(&self, row: usize, event: &mut Event<'_>) {
        event.title(self.titles[row] as StringId, self.categories[row] as StringId);
        event.annotations(&self.notes, row);
        if let Some((texts, entries)) = &self.kfd
            && let Some(key) = texts.key(row)
        {
            entries[key].kfd.iter().for_each(|field| annotate_kfd(field, event));
        }
        if let Some((events, attached)) = &self.attached
            && let Some(event_id) = events.get(row)
        {
            attached.annotate(event_id, event);
        }
    }
}

/// Turns a layer's declarations into columns.
struct Binder<'a> {
    batch: &'a RecordBatch,
    roster: &'a Roster,
    strings: &'a mut Strings,
    extdata: Option<(Texts, Vec<Extdata>)>,
    notes: Vec<PairColumn>,
    names: Vec<&'static str>,
}

impl Binder<'_> {
    fn bind(&mut self, note: Note) -> Result<()> {
        const VALUES: Pool = Pool::AnnotationValue;
        let (name, texts) = match note {
            Note::Number(name, column) => {
                self.add(name, annotation::INTEGER, self.numbers(column)?);
                return Ok(());
            }
            Note::Graph => return self.bind_graph(),
            Note::Kfd => return Ok(()),
            Note::Text(name, column) => (name, self.texts(column, VALUES, |text| text)?),
            Note::Fixed(name, text) => (name, self.constant(VALUES, text)),
            Note::Operation => {
                let names = self.texts("name", VALUES, |text| text)?;
                ("operation", self.extdata_or(names, VALUES, |data| &data.operation))
            }
            Note::Agent(name, column) => {
                let (roster, recording) = (self.roster, self.roster.recording(self.batch)?);
                (name, self.spelled([column], |[index]| roster.agent(recording, Some(index)).hyphenated())?)
            }
            Note::Size(name, columns) => (name, self.spelled(*columns, spell_size)?),
        };
        self.add(name, annotation::TEXT_ID, texts);
        Ok(())
    }

    fn bind_graph(&mut self) -> Result<()> {
        let graphs = self.numbers("graph_exec_id")?;
        for name in ["graph_exec_id", "graph_node_id"] {
            let ids = self.numbers(name)?;
            let of_graphs = ids.iter().zip(&graphs).map(|(&id, &graph)| if graph == 0 { ABSENT } else { id });
            self.add(name, annotation::INTEGER, of_graphs.collect());
        }
        Ok(())
    }

    fn add(&mut self, name: &'static str, field: u64, values: Column) {
        self.names.push(name);
        if values.iter().any(|&value| value != ABSENT) {
            let name = (annotation::NAME_ID, self.strings.intern(Pool::AnnotationName, name));
            self.notes.push(PairColumn::new(event::ANNOTATION, name, field, values));
        }
    }

    fn titles(&mut self, title: Title) -> Result<Column> {
        let (columns, fallback) = match title {
            Title::Fixed(title) => (&[][..], title),
            Title::FirstOf(columns) => (columns, UNNAMED),
            Title::Message => (&["name"][..], UNNAMED),
        };
        let mut titles = self.constant(Pool::EventName, fallback);
        for column in columns.iter().rev() {
            titles = or_else(&self.texts(column, Pool::EventName, |text| text)?, &titles);
        }
        Ok(self.extdata_or(titles, Pool::EventName, |data| &data.message))
    }

    fn categories(&mut self, category: Category) -> Result<Column> {
        Ok(match category {
            Category::Fixed(category) => self.constant(Pool::Category, category),
            Category::OfRow => {
                let known = self.texts("category", Pool::Category, category_of)?;
                or_else(&known, &self.constant(Pool::Category, category_of("")))
            }
        })
    }

    fn numbers(&self, column: &str) -> Result<Column> {
        let numbers = self.batch.integers(column)?;
        Ok(match arrow_array::Array::null_count(numbers) {
            0 => numbers.values().clone(),
            _ => numbers.iter().map(|number| number.unwrap_or(ABSENT)).collect(),
        })
    }

    fn constant(&mut self, pool: Pool, text: &str) -> Column {
        vec![self.strings.intern(pool, text) as i64; self.batch.num_rows()].into()
    }

    /// What `show` makes of each text that is not empty.
    fn texts(&mut self, column: &str, pool: Pool, show: fn(&str) -> &str) -> Result<Column> {
        let texts = self.batch.texts(column)?;
        let entries: Vec<_> = texts.dictionary().map(|text| (!text.is_empty()).then(|| show(text))).collect();
        Ok(intern_entries(&texts, &entries, self.batch.num_rows(), pool, self.strings))
    }

    /// A member of each row's `extdata` or, where that lacks it, `fallback`.
    fn extdata_or(
        &mut self,
        fallback: Column,
        pool: Pool,
        member: fn(&Extdata) -> &Option<String>,
    ) -> Column {
        let Some((texts, all)) = &self.extdata else { return fallback };
        let entries: Vec<_> = all.iter().map(|data| member(data).as_deref()).collect();
        if entries.iter().all(Option::is_none) {
            return fallback;
        }
        or_else(&intern_entries(texts, &entries, fallback.len(), pool, self.strings), &fallback)
    }

    /// Text that is made from numbers, of which there are few different ones.
    fn spelled<const N: usize>(
        &mut self,
        names: [&str; N],
        spell: impl Fn([i64; N]) -> String,
    ) -> Result<Column> {
        let columns: Vec<Column> = names.iter().map(|name| self.numbers(name)).collect::<Result<_>>()?;
        let columns: [&[i64]; N] = std::array::from_fn(|place| &columns[place][..]);
        let (mut ids, mut latest) = (FxHashMap::default(), ABSENT);
        let id = |row: usize| {
            if row == 0 || columns.iter().any(|column| column[row] != column[row - 1]) {
                let key = columns.map(|column| column[row]);
                let intern = || self.strings.intern(Pool::AnnotationValue, &spell(key)) as i64;
                latest = if key.contains(&ABSENT) { ABSENT } else { *ids.entry(key).or_insert_with(intern) };
            }
            latest
        };
        Ok((0..self.batch.num_rows()).map(id).collect())
    }
}

/// The id of each row's entry, which stands for that of the dictionary of `texts`. Only those in use are interned.
fn intern_entries(
    texts: &Texts,
    entries: &[Option<&str>],
    rows: usize,
    pool: Pool,
    strings: &mut Strings,
) -> Column {
    let mut ids = vec![None; entries.len()];
    let mut id = |key: usize| {
        *ids[key].get_or_insert_with(|| entries[key].map_or(ABSENT, |text| strings.intern(pool, text) as i64))
    };
    (0..rows).map(|row| texts.key(row).map_or(ABSENT, &mut id)).collect()
}

fn or_else(first: &[i64], second: &[i64]) -> Column {
    first.iter().zip(second).map(|(&first, &second)| if first == ABSENT { second } else { first }).collect()
}

fn spell_size([x, y, z]: [i64; 3]) -> String {
    format!("{} (x={x}, y={y}, z={z})", x.saturating_mul(y).saturating_mul(z))
}

fn annotate_kfd((name, value): &(&str, serde_json::Value), event: &mut Event<'_>) {
    let name = event.strings.intern(Pool::AnnotationName, name);
    match (value.as_i64(), value.as_str()) {
        (Some(number), _) => event.integer(name, number),
        (_, Some(text)) => event.text(name, text),
        _ => event.text(name, &value.to_string()),
    }
}
