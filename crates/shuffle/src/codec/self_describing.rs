//! The self-describing codec. It goes through `erased_serde`, so that a program which never
//! selects it does not compile MessagePack code for each of its row types.
//!
//! It calls itself human-readable because serde's buffer for `untagged` and `flatten` does, and
//! types such as `IpAddr` must take the same form inside that buffer and outside it.

use std::io::Cursor;

use serde::Serialize;
use serde::de::DeserializeSeed;

pub fn encode(value: &dyn erased_serde::Serialize, out: &mut Vec<u8>) -> Result<(), String> {
    let mut serializer = rmp_serde::Serializer::new(out).with_struct_map().with_human_readable();
    value.serialize(&mut serializer).map_err(|error| error.to_string())
}

/// Decodes one value from the front of `bytes`, and returns the bytes that it took.
pub fn decode<'de, S: DeserializeSeed<'de>>(
    seed: S,
    bytes: &'de [u8],
) -> Result<(S::Value, usize), String> {
    let (mut seed, mut value) = (Some(seed), None);
    let used = with_deserializer(bytes, &mut |deserializer| {
        value = seed.take().map(|seed| seed.deserialize(deserializer)).transpose()?;
        Ok(())
    })?;
    Ok((value.expect("the deserializer is used once"), used))
}

type Read<'a, 'de> =
    dyn FnMut(&mut dyn erased_serde::Deserializer<'de>) -> erased_serde::Result<()> + 'a;

fn with_deserializer<'de>(bytes: &'de [u8], read: &mut Read<'_, 'de>) -> Result<usize, String> {
    let mut cursor = Cursor::new(bytes);
    let mut deserializer = rmp_serde::Deserializer::new(&mut cursor).with_human_readable();
    read(&mut <dyn erased_serde::Deserializer>::erase(&mut deserializer))
        .map_err(|error| error.to_string())?;
    Ok(cursor.position() as usize)
}
