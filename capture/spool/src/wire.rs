//! How a record's fields are laid out: in order, little-endian and unpadded. Text and bytes follow
//! their length, a `u32`.

/// Something that a record can hold.
pub(crate) trait Field<'a>: Sized {
    fn put(&self, out: &mut Vec<u8>);

    /// Reads one from the front of `bytes`, unless they are cut short or hold no such value.
    fn take(bytes: &mut &'a [u8]) -> Option<Self>;
}

macro_rules! integer_fields {
    ($($type:ty),*) => {$(
        impl Field<'_> for $type {
            #[inline]
            fn put(&self, out: &mut Vec<u8>) {
                out.extend_from_slice(&self.to_le_bytes());
            }

            #[inline]
            fn take(bytes: &mut &[u8]) -> Option<Self> {
                let (value, rest) = bytes.split_first_chunk()?;
                *bytes = rest;
                Some(Self::from_le_bytes(*value))
            }
        }
    )*};
}

integer_fields!(u8, u16, u32, u64);

impl<'a> Field<'a> for &'a [u8] {
    #[inline]
    fn put(&self, out: &mut Vec<u8>) {
        (self.len() as u32).put(out);
        out.extend_from_slice(self);
    }

    fn take(bytes: &mut &'a [u8]) -> Option<Self> {
        let length = u32::take(bytes)?;
        bytes.split_off(..length as usize)
    }
}

impl<'a> Field<'a> for &'a str {
    #[inline]
    fn put(&self, out: &mut Vec<u8>) {
        self.as_bytes().put(out);
    }

    fn take(bytes: &mut &'a [u8]) -> Option<Self> {
        str::from_utf8(Field::take(bytes)?).ok()
    }
}

impl Field<'_> for [u32; 3] {
    #[inline]
    fn put(&self, out: &mut Vec<u8>) {
        self.iter().for_each(|value| value.put(out));
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        Some([u32::take(bytes)?, u32::take(bytes)?, u32::take(bytes)?])
    }
}

/// Declares structs that are stored field by field.
macro_rules! structs {
    ($($(#[$doc:meta])* $name:ident $(<$life:lifetime>)? { $($(#[$field_doc:meta])* $field:ident: $type:ty,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        #[allow(missing_docs, reason = "most fields are named as their columns; the others have docs")]
        pub struct $name $(<$life>)? {
            $($(#[$field_doc])* pub $field: $type,)*
        }

        impl<'a> $crate::wire::Field<'a> for $name $(<$life>)? {
            #[inline]
            fn put(&self, out: &mut Vec<u8>) {
                $(self.$field.put(out);)*
            }

            fn take(bytes: &mut &'a [u8]) -> Option<Self> {
                Some(Self { $($field: $crate::wire::Field::take(bytes)?,)* })
            }
        }
    )*};
}

/// Declares enums that are stored as a byte. Each variant has a name, and the first is the default.
macro_rules! enums {
    ($($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $text:literal,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name {
            $(#[doc = concat!("`", $text, "`.")] $(#[$variant_doc])* $variant,)*
        }

        impl $name {
            /// Every variant, in order.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// How the database and the settings spell it.
            pub fn name(self) -> &'static str {
                [$($text),*][self as usize]
            }
        }

        impl Default for $name {
            fn default() -> Self {
                Self::ALL[0]
            }
        }

        impl $crate::wire::Field<'_> for $name {
            #[inline]
            fn put(&self, out: &mut Vec<u8>) {
                out.push(*self as u8);
            }

            fn take(bytes: &mut &[u8]) -> Option<Self> {
                Self::ALL.get(usize::from(*bytes.split_off_first()?)).copied()
            }
        }
    )*};
}

/// Declares the enums of records. Each is stored as its tag and then its fields.
macro_rules! tagged {
    ({ $($first:tt)* } $($later:tt)*) => {
        $crate::wire::tagged!(@enum
            /// A record of the kinds that release 0.1 had. An [`Entry`] is stored alike.
            Record { $($first)* }
        );
        $crate::wire::tagged!(@enum
            /// Any record.
            #[non_exhaustive]
            Entry { $($first)* $($later)* }
        );
    };
    (@enum $(#[$attribute:meta])* $enum:ident { $($tag:literal $name:ident $(<$life:lifetime>)?,)* }) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[allow(missing_docs, reason = "each variant is named as the type that it holds")]
        pub enum $enum<'a> {
            $($name($name $(<$life>)?),)*
        }

        $(impl<'a> From<$name $(<$life>)?> for $enum<'a> {
            #[inline]
            fn from(record: $name $(<$life>)?) -> Self {
                Self::$name(record)
            }
        })*

        impl<'a> $enum<'a> {
            /// Appends the record to `out`.
            #[inline]
            pub fn encode(&self, out: &mut Vec<u8>) {
                match self {
                    $(Self::$name(record) => {
                        out.push($tag);
                        record.put(out);
                    })*
                }
            }

            /// Reads a record from the front of `bytes`. Gives `None` at their end, and at damage.
            pub fn decode(bytes: &mut &'a [u8]) -> Option<Self> {
                let mut rest = *bytes;
                let record = match u8::take(&mut rest)? {
                    $($tag => Self::$name(Field::take(&mut rest)?),)*
                    _ => return None,
                };
                *bytes = rest;
                Some(record)
            }
        }
    };
}

pub(crate) use {enums, structs, tagged};
