//! What the tests share.

use std::fmt::Debug;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tempfile::TempDir;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Sale {
    pub city: String,
    pub amount: i64,
}

pub fn sale(city: &str, amount: i64) -> Sale {
    Sale { city: city.into(), amount }
}

pub fn sales(count: i64) -> Vec<Sale> {
    (0..count).map(|n| sale(&format!("city, \"{}\"\n", n % 7), n)).collect()
}

/// A folder that goes when the test ends.
pub struct Scratch(TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn root(&self) -> &Path {
        self.0.path()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root().join(name)
    }

    pub fn file(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }
}

/// Everything in `folder`, hidden or not, by name.
pub fn names(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    crate::support::sorted(
        entries.map(|it| it.unwrap().file_name().into_string().unwrap()).collect(),
    )
}

pub fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[track_caller]
pub fn assert_fails<T: Debug, E: ToString>(result: Result<T, E>, parts: &[&str]) {
    let message = result.unwrap_err().to_string();
    for part in parts {
        assert!(message.contains(part), "{part:?} is not in: {message}");
    }
}
