//! Values as bytes, for another process of the same program. Nothing here is stored, so it may change freely.

use std::time::{Duration, Instant};

pub(super) trait Wire: Sized {
    fn put(&self, out: &mut Vec<u8>);

    /// The bytes may be rubbish, since the code under test shares its memory with the writer.
    fn take(input: &mut &[u8]) -> Option<Self>;
}

pub(super) fn encode(value: &impl Wire) -> Vec<u8> {
    let mut bytes = Vec::new();
    value.put(&mut bytes);
    bytes
}

pub(super) fn decode<T: Wire>(mut bytes: &[u8]) -> Option<T> {
    T::take(&mut bytes).filter(|_| bytes.is_empty())
}

/// Implements [`Wire`] for structs and enums. The compiler points here at any field or variant that is left out.
macro_rules! wire {
    ($(struct $name:ident { $($field:ident),* })*) => {$(
        impl Wire for $name {
            fn put(&self, out: &mut Vec<u8>) {
                let Self { $($field),* } = self;
                $($field.put(out);)*
            }

            fn take(input: &mut &[u8]) -> Option<Self> {
                Some(Self { $($field: Wire::take(input)?),* })
            }
        }
    )*};
    ($(enum $name:ident $(<$($parameter:ident),*>)? { $($variant:ident $(($($item:ident),*))?),* })*) => {$(
        impl $(<$($parameter: Wire),*>)? Wire for $name $(<$($parameter),*>)? {
            fn put(&self, out: &mut Vec<u8>) {
                enum VariantNumber { $($variant),* }
                match self {$(
                    Self::$variant $(($($item),*))? => {
                        out.push(VariantNumber::$variant as u8);
                        $($($item.put(out);)*)?
                    }
                )*}
            }

            fn take(input: &mut &[u8]) -> Option<Self> {
                enum VariantNumber { $($variant),* }
                let tag = u8::take(input)?;
                $(if tag == VariantNumber::$variant as u8 {
                    $($(let $item = Wire::take(input)?;)*)?
                    return Some(Self::$variant $(($($item),*))?);
                })*
                None
            }
        }
    )*};
}
pub(super) use wire;

/// Implements [`Wire`] for a type by way of another that has it.
macro_rules! wire_as {
    ($($name:ty as $other:ty: $there:expr, $back:expr;)*) => {$(
        impl Wire for $name {
            fn put(&self, out: &mut Vec<u8>) {
                let there: fn(&Self) -> $other = $there;
                there(self).put(out);
            }

            fn take(input: &mut &[u8]) -> Option<Self> {
                let back: fn($other) -> Option<Self> = $back;
                back(Wire::take(input)?)
            }
        }
    )*};
}
pub(super) use wire_as;

macro_rules! numbers {
    ($($number:ty)*) => {$(
        impl Wire for $number {
            fn put(&self, out: &mut Vec<u8>) {
                out.extend_from_slice(&self.to_ne_bytes());
            }

            fn take(input: &mut &[u8]) -> Option<Self> {
                Some(Self::from_ne_bytes(input.split_off(..size_of::<Self>())?.try_into().ok()?))
            }
        }
    )*};
}

numbers!(u8 u32 u64 usize f32 f64);

wire_as! {
    bool as u8: |&flag| flag.into(), |byte| Some(byte != 0);
    Duration as (u64, u32): |time| (time.as_secs(), time.subsec_nanos()),
        |(seconds, nanos)| Duration::from_secs(seconds).checked_add(Duration::from_nanos(nanos.into()));
    Instant as Duration: |deadline| deadline.saturating_duration_since(Instant::now()),
        |left| Instant::now().checked_add(left);
    String as Vec<u8>: |text| text.clone().into_bytes(), |bytes| String::from_utf8(bytes).ok();
}

wire! {
    enum Option<T> { None, Some(value) }
    enum Result<T, E> { Ok(value), Err(error) }
}

impl<A: Wire, B: Wire> Wire for (A, B) {
    fn put(&self, out: &mut Vec<u8>) {
        self.0.put(out);
        self.1.put(out);
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        Some((A::take(input)?, B::take(input)?))
    }
}

impl<T: Wire> Wire for Vec<T> {
    fn put(&self, out: &mut Vec<u8>) {
        self.len().put(out);
        self.iter().for_each(|item| item.put(out));
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        (0..usize::take(input)?).map(|_| T::take(input)).collect()
    }
}
