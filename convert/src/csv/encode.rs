//! Turns columns into the lines of a CSV file, in the dialect of AMD's tool.
//!
//! Text is always quoted, numbers never, and NULL is `""`. A text is quoted once per batch, and
//! neighbouring columns that have one value throughout the batch are copied as one piece.

use std::ops::Range;

use arrow_array::Array;
use rocpd_query::{Cells, Texts, Value};

use super::digits::push_integer;

/// Makes a text from the values of some columns. It writes nothing for NULL.
pub type Speller = dyn Fn(&[Value<'_>], &mut String) + Send + Sync;

/// What fills one column of the file, for one batch.
pub enum Field<'a> {
    Cells(Cells),
    Spelled(Vec<Cells>, &'a Speller),
}

#[derive(Default)]
pub struct Encoder {
    pub raw_text: bool,
    /// Whether some text got a leading `'`.
    pub guarded: bool,
}

/// One or more cells of a line, each with the comma after it.
enum Piece<'a> {
    Fixed(Vec<u8>),
    Integers(&'a [i64]),
    /// With the place in `quoted` of each entry of the dictionary, empty until that is first used.
    Texts {
        texts: &'a Texts,
        places: Vec<Range<usize>>,
        quoted: Vec<u8>,
    },
    /// With the latest row's values and text, which the next row tends to repeat.
    Spelled {
        inputs: &'a [Cells],
        spell: &'a Speller,
        latest: Vec<Value<'a>>,
        quoted: Vec<u8>,
    },
    Any(&'a Cells),
}

impl Encoder {
    pub fn new(raw_text: bool) -> Self {
        Self { raw_text, guarded: false }
    }

    pub fn header<'a>(&mut self, names: impl IntoIterator<Item = &'a str>, out: &mut Vec<u8>) {
        names.into_iter().for_each(|name| self.cell(Value::Text(&title_case(name)), out));
        end_line(out);
    }

    /// Writes a line for each of `rows`.
    pub fn lines(&mut self, fields: &[Field<'_>], rows: impl Iterator<Item = usize>, out: &mut Vec<u8>) {
        let mut rows = rows.peekable();
        let Some(&first) = rows.peek() else { return };
        let mut pieces: Vec<Piece<'_>> = Vec::new();
        for field in fields {
            let mut piece = Piece::of(field);
            if !field.is_constant() {
                pieces.push(piece);
            } else if let Some(Piece::Fixed(bytes)) = pieces.last_mut() {
                self.piece(&mut piece, first, bytes);
            } else {
                let mut bytes = Vec::new();
                self.piece(&mut piece, first, &mut bytes);
                pieces.push(Piece::Fixed(bytes));
            }
        }
        for row in rows {
            pieces.iter_mut().for_each(|piece| self.piece(piece, row, out));
            end_line(out);
        }
    }

    #[inline(always)]
    fn piece(&mut self, piece: &mut Piece<'_>, row: usize, out: &mut Vec<u8>) {
        match piece {
            Piece::Fixed(bytes) => out.extend_from_slice(bytes),
            Piece::Integers(values) => push_integer(values[row], out),
            Piece::Texts { texts, places, quoted } => match texts.key(row) {
                None => self.cell(Value::Null, out),
                Some(key) => {
                    if places[key].is_empty() {
                        let start = quoted.len();
                        self.cell(Value::Text(texts.get(row).unwrap_or_default()), quoted);
                        places[key] = start..quoted.len();
                    }
                    out.extend_from_slice(&quoted[places[key].clone()]);
                }
            },
            Piece::Spelled { inputs, spell, latest, quoted } => {
                let values = || inputs.iter().map(|cells| cells.get(row));
                if quoted.is_empty() || !values().eq(latest.iter().copied()) {
                    let mut text = String::new();
                    latest.splice(.., values());
                    spell(latest, &mut text);
                    quoted.clear();
                    self.cell(Value::Text(&text), quoted);
                }
                out.extend_from_slice(quoted);
            }
            Piece::Any(cells) => self.cell(cells.get(row), out),
        }
    }

    /// Writes a value and the comma after it.
    pub fn cell(&mut self, value: Value<'_>, out: &mut Vec<u8>) {
        match value {
            Value::Null => out.extend_from_slice(b"\"\""),
            Value::Integer(number) => return push_integer(number, out),
            Value::Real(number) => out.extend_from_slice(spell_real(number).as_bytes()),
            Value::Text(text) => {
                out.push(b'"');
                if !self.raw_text && is_formula(text) {
                    self.guarded = true;
                    out.push(b'\'');
                }
                for part in text.split_inclusive('"') {
                    out.extend_from_slice(part.as_bytes());
                    out.extend(part.ends_with('"').then_some(b'"'));
                }
                out.push(b'"');
            }
        }
        out.push(b',');
    }
}

/// Turns the comma after a line's last cell into its end.
#[inline]
pub fn end_line(out: &mut [u8]) {
    if let Some(last) = out.last_mut() {
        *last = b'\n';
    }
}

impl Field<'_> {
    fn is_constant(&self) -> bool {
        let is_constant = |cells: &Cells| match cells {
            Cells::Null => true,
            Cells::Integers(values) if values.null_count() == 0 => {
                values.values().iter().all(|&value| value == values.value(0))
            }
            Cells::Integers(values) => values.null_count() == values.len(),
            Cells::Texts(texts) => texts.is_constant(),
            _ => false,
        };
        match self {
            Self::Cells(cells) => is_constant(cells),
            Self::Spelled(inputs, _) => inputs.iter().all(is_constant),
        }
    }
}

impl<'a> Piece<'a> {
    fn of(field: &'a Field<'a>) -> Self {
        match field {
            Field::Cells(Cells::Integers(values)) if values.null_count() == 0 => {
                Self::Integers(values.values())
            }
            Field::Cells(Cells::Texts(texts)) => {
                Self::Texts { texts, places: vec![0..0; texts.dictionary().len()], quoted: Vec::new() }
            }
            Field::Cells(cells) => Self::Any(cells),
            Field::Spelled(inputs, spell) => {
                Self::Spelled { inputs, spell: *spell, latest: Vec::new(), quoted: Vec::new() }
            }
        }
    }
}

/// Quotes do not stop a spreadsheet from running a cell that starts so. A signed number is harmless.
fn is_formula(text: &str) -> bool {
    let is_number = || text.ends_with(|last: char| last.is_ascii_digit()) && text.parse::<f64>().is_ok();
    text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']) && !is_number()
}

/// A letter is upper case at the start and after anything but a letter, else lower case.
fn title_case(name: &str) -> String {
    let (mut titled, mut in_word) = (String::new(), false);
    for character in name.chars() {
        if in_word {
            titled.extend(character.to_lowercase())
        } else {
            titled.extend(character.to_uppercase())
        }
        in_word = character.is_alphabetic();
    }
    titled
}

/// The shortest text that reads back as `number`, as Python prints it.
pub fn spell_real(number: f64) -> String {
    // Rust changes to the exponent form at the same sizes, but leaves the exponent bare.
    let text = format!("{number:?}");
    match text.split_once('e').map(|(digits, exponent)| (digits, exponent.parse::<i32>())) {
        Some((digits, Ok(exponent))) => format!("{digits}e{exponent:+03}"),
        _ => text,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reals_are_spelled_as_python_does() {
        let reals = [4.0, 204.66666666666666, 1e16, 9999999999999998.0, 1e-5, 0.0001, -1.5e-300, 0.0];
        let spelled = [
            "4.0",
            "204.66666666666666",
            "1e+16",
            "9999999999999998.0",
            "1e-05",
            "0.0001",
            "-1.5e-300",
            "0.0",
        ];
        assert_eq!(reals.map(spell_real), spelled);
    }

    #[test]
    fn headers_are_title_cased() {
        assert_eq!(title_case("DURATION (nsec)"), "Duration (Nsec)");
        assert_eq!(title_case("cap_QueueSize32bit"), "Cap_Queuesize32Bit");
    }

    #[test]
    fn formulas_are_told_from_numbers() {
        assert!(["=1+1", "+cmd", "-2+3", "@SUM(A1)", "\tx", " =A1", "-inf"].into_iter().all(is_formula));
        assert!(!["-1", "+2.5e3", "a=b", ""].into_iter().any(is_formula));
    }
}
