//! Matches the columns that a type wants with those that a file has.

use serde::de::DeserializeOwned;

use super::access::Row;
use super::{Cells, RowError, Wanted};

/// The columns of a row, in the order in which its type is given them.
pub struct Layout {
    pub(super) columns: Vec<Column>,
    /// Whether the row is given each column's name, which is slower than giving values alone.
    pub(super) has_names: bool,
    /// Whether a sequence or a map is the value of the only cell, rather than made of the cells.
    pub(super) is_bare_value: bool,
}

pub struct Column {
    pub name: String,
    pub source: Source,
}

pub enum Source {
    Cell(usize),
    /// The value of a `name=value` folder above the file.
    Folder(String),
    /// A selected column that the record does not have.
    Absent,
}

impl Layout {
    /// A layout for records with these `names`. A column in the file wins over a folder.
    pub fn new(
        wanted: &Wanted,
        names: &[impl AsRef<str>],
        folders: &[(String, String)],
    ) -> Result<Self, String> {
        let names: Vec<&str> = names.iter().map(AsRef::as_ref).collect();
        let mut asked = wanted.names();
        match wanted {
            Wanted::AllByPosition => return Ok(Self::by_position(names.len())),
            Wanted::AllByName => {
                let from_folders = folders.iter().map(|(name, _)| name.as_str());
                asked.extend(names.iter().filter(|name| !name.is_empty()));
                asked.extend(from_folders.filter(|name| !names.contains(name)));
                if names.iter().filter(|name| name.is_empty()).count() == 1 {
                    asked.push("");
                }
            }
            Wanted::Fields { .. } | Wanted::Selected(_) => {}
        }
        let mut columns: Vec<Column> = Vec::new();
        for &name in &asked {
            let folder = || folders.iter().find(|(folder, _)| same_name(folder, name));
            let source = match (find(name, &names, &asked)?, wanted) {
                // An alias may lead to a column that its field has found already.
                (Some(cell), Wanted::Fields { .. }) if columns.iter().any(|it| it.is(cell)) => {
                    continue;
                }
                (Some(cell), _) => Source::Cell(cell),
                (None, _) if let Some((_, value)) = folder() => Source::Folder(value.clone()),
                (None, Wanted::Selected(_)) => Source::Absent,
                (None, _) => continue,
            };
            columns.push(Column { name: name.into(), source });
        }
        let is_whole_struct = matches!(wanted, Wanted::Fields { takes_sequence: true, .. })
            && columns.len() == asked.len();
        Ok(Self { columns, has_names: !is_whole_struct, is_bare_value: false })
    }

    /// A layout for records of `width` cells without names.
    pub fn by_position(width: usize) -> Self {
        let column =
            |cell: usize| Column { name: (cell + 1).to_string(), source: Source::Cell(cell) };
        Self { columns: (0..width).map(column).collect(), has_names: false, is_bare_value: false }
    }

    #[cfg(feature = "parquet")]
    pub fn of_bare_value(self) -> Self {
        Self { is_bare_value: true, ..self }
    }

    /// How many of the wanted columns are there.
    pub fn found(&self) -> usize {
        self.columns.iter().filter(|column| !matches!(column.source, Source::Absent)).count()
    }

    #[cfg(feature = "parquet")]
    pub fn uses(&self, cell: usize) -> bool {
        self.columns.iter().any(|column| column.is(cell))
    }

    /// A wanted column that the file must have and has not. That none of a struct's fields is in
    /// the file is taken as a mistake, even if all are optional.
    pub fn lacking<'a>(&'a self, wanted: &Wanted) -> Option<&'a str> {
        match wanted {
            Wanted::Fields { names, .. } if self.columns.is_empty() => names.first().copied(),
            _ => (self.columns.iter().find(|column| matches!(column.source, Source::Absent)))
                .map(|column| column.name.as_str()),
        }
    }

    #[inline]
    pub fn read<'de, T: DeserializeOwned>(&self, cells: &impl Cells<'de>) -> Result<T, RowError> {
        T::deserialize(Row::new(self, cells))
    }
}

impl Column {
    fn is(&self, cell: usize) -> bool {
        matches!(self.source, Source::Cell(own) if own == cell)
    }
}

/// The cell called `name`, or else nearly so and not exactly as something else that is `asked` for.
fn find(name: &str, names: &[&str], asked: &[&str]) -> Result<Option<usize>, String> {
    let has_exact = names.contains(&name);
    let fits = |other: &str| {
        if has_exact { other == name } else { same_name(other, name) && !asked.contains(&other) }
    };
    let mut cells = (0..names.len()).filter(|&cell| fits(names[cell]));
    match (cells.next(), cells.next()) {
        (Some(first), Some(second)) => {
            Err(format!("columns {} and {} are both called `{name}`", first + 1, second + 1))
        }
        (cell, _) => Ok(cell),
    }
}

/// Whether two names differ only in letter case, spaces, `_` and `-`.
pub fn same_name(a: &str, b: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        let counts = |letter: &char| !letter.is_whitespace() && !matches!(letter, '_' | '-');
        name.chars().filter(counts).flat_map(char::to_lowercase)
    }
    letters(a).eq(letters(b))
}

pub fn no_such_column(name: &str, names: &[impl AsRef<str>]) -> String {
    let names: Vec<&str> = names.iter().map(AsRef::as_ref).collect();
    format!("there is no column `{name}` among {:.400}", format!("{names:?}"))
}
