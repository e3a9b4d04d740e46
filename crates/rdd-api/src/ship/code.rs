//! Carries code between processes of one build.
//!
//! They rest on two things. Nothing here deserializes except inside [`Worker::load`], whose caller
//! vouches for the bytes. And `load` refuses bytes from any other build.
//!
//! [`Worker::load`]: crate::ship::Worker::load
#![allow(unsafe_code)]

use std::ops::Deref;
use std::sync::OnceLock;

use serde::{Deserialize, Deserializer, Serialize, Serializer, ser};
use twox_hash::XxHash3_64;

use super::worker::check_loading;

/// A hash of the running binary.
pub fn build_id() -> Result<u64, String> {
    static ID: OnceLock<Result<u64, String>> = OnceLock::new();
    let hash = || {
        // Linux keeps the running binary here even after a rebuild has replaced its file.
        let path = if cfg!(target_os = "linux") {
            "/proc/self/exe".into()
        } else {
            std::env::current_exe()?
        };
        std::fs::read(path).map(|binary| XxHash3_64::oneshot(&binary))
    };
    ID.get_or_init(|| hash().map_err(|error| format!("cannot read this program's binary: {error}")))
        .clone()
}

/// Address randomisation moves the whole binary, so offsets from one place in it stay the same.
/// Unlike a function, a static has exactly one address.
static ANCHOR: u8 = 0;

fn anchor() -> usize {
    std::ptr::from_ref(&ANCHOR).addr()
}

/// A function pointer that travels as its offset in the binary. `F` must be a `fn` type.
#[derive(Clone, Copy)]
pub struct Code<F>(pub F);

impl<F: Copy> Serialize for Code<F> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        const { assert!(size_of::<F>() == size_of::<*const ()>()) };
        // SAFETY: `F` is a function pointer, which has the layout of a data pointer.
        let function: *const () = unsafe { std::mem::transmute_copy(&self.0) };
        function.expose_provenance().wrapping_sub(anchor()).serialize(serializer)
    }
}

impl<'de, F: Copy> Deserialize<'de> for Code<F> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        check_loading()?;
        let address = anchor().wrapping_add(usize::deserialize(deserializer)?);
        let function = std::ptr::with_exposed_provenance::<()>(address);
        // SAFETY: the same build wrote this offset from an `F`, so the same function lies there.
        Ok(Self(unsafe { std::mem::transmute_copy(&function) }))
    }
}

/// A user's closure. It can travel if it captures nothing.
pub struct Closure<F>(pub F);

impl<F> Deref for Closure<F> {
    type Target = F;

    #[inline(always)]
    fn deref(&self) -> &F {
        &self.0
    }
}

const CAPTURES: &str = "its closure captures a value. Pass the value in instead, as in \
    `rdd.with(limit, |rdd, limit| rdd.filter(move |x| *x > limit))`";

impl<F> Serialize for Closure<F> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if size_of::<F>() > 0 || std::mem::needs_drop::<F>() {
            return Err(ser::Error::custom(CAPTURES));
        }
        serializer.serialize_u8(0)
    }
}

impl<'de, F> Deserialize<'de> for Closure<F> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        check_loading()?;
        u8::deserialize(deserializer)?;
        assert_eq!(size_of::<F>(), 0, "only closures without captures are sent");
        // SAFETY: `F` has no bytes to read, and the sender held one, so the type is inhabited.
        Ok(Self(unsafe { std::ptr::dangling::<F>().read() }))
    }
}
