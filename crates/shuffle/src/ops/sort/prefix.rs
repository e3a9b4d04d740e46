//! Order-preserving 64-bit prefixes, for a known list of key types. One derived through serde would
//! be wrong for `Reverse` and for any custom `Ord`.

use std::any::Any;
use std::marker::PhantomData;

/// Maps keys to words so that a lesser word means a lesser key. Equal words say nothing.
pub struct Prefixer<K> {
    /// Byte keys give the eight bytes after this start, which most of them share, as URLs and
    /// timestamps do.
    shared: Vec<u8>,
    key: PhantomData<fn(&K)>,
}

/// Returns the first of these functions whose argument is `K`. The compiler makes that choice.
macro_rules! for_key_type {
    ($as:ty, $($function:expr => $from:ty),*) => {$(
        if let Some(function) = (&($function as $from) as &dyn Any).downcast_ref::<$as>() {
            return Some(*function);
        }
    )*};
}

trait Word: Copy {
    fn word(self) -> u64;
}

macro_rules! integers {
    ($($type:ty),*) => {
        $(impl Word for $type {
            #[inline]
            fn word(self) -> u64 {
                self.abs_diff(<$type>::MIN) as u64
            }
        })*

        #[inline(always)]
        fn number<K: 'static>() -> Option<fn(&K) -> u64> {
            for_key_type!(fn(&K) -> u64, $((|key| key.word()) => fn(&$type) -> u64),*);
            for_key_type!(fn(&K) -> u64, $((|key| pair(key.0, key.1)) => fn(&($type, $type)) -> u64),*);
            None
        }
    };
}

integers!(u8, u16, u32, u64, usize, i8, i16, i32, i64, isize);

fn pair<T: Word>(first: T, second: T) -> u64 {
    if size_of::<T>() <= 4 { first.word() << 32 | second.word() } else { first.word() }
}

#[inline(always)]
fn bytes<K: 'static>() -> Option<fn(&K) -> &[u8]> {
    for_key_type!(
        fn(&K) -> &[u8],
        (|key| key.as_bytes()) => fn(&String) -> &[u8],
        (|key| key.as_bytes()) => fn(&Box<str>) -> &[u8],
        (|key| key.as_slice()) => fn(&Vec<u8>) -> &[u8]
    );
    None
}

impl<K: 'static> Prefixer<K> {
    /// A prefixer that tells `keys` apart well, if their type is known. It is right for any key.
    pub fn new<'a>(keys: impl Iterator<Item = &'a K>) -> Option<Self> {
        if number::<K>().is_some() {
            return Some(Self { shared: Vec::new(), key: PhantomData });
        }
        let of = bytes()?;
        let shared = keys.map(of).reduce(|shared, key| {
            &shared[..shared.iter().zip(key).take_while(|(a, b)| a == b).count()]
        });
        Some(Self { shared: shared.unwrap_or_default().to_vec(), key: PhantomData })
    }

    #[inline(always)]
    pub fn of(&self, key: &K) -> u64 {
        let Some(bytes) = bytes() else { return number().map_or(0, |number| number(key)) };
        let (key, shared) = (bytes(key), &self.shared[..]);
        let rest = if shared.is_empty() { Some(key) } else { key.strip_prefix(shared) };
        match rest {
            None if key < shared => 0,
            None => u64::MAX,
            Some(rest) => {
                u64::from_be_bytes(rest.first_chunk().copied().unwrap_or_else(|| {
                    std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0))
                }))
            }
        }
    }
}
