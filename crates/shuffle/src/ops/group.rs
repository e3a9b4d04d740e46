//! Gathers the values of each key.

use std::vec;

use hashbrown::HashTable;

use super::permuted::Permuted;
use super::split::Splitter;
use super::{piece_memory, table_hash};
use crate::batches::Paced;
use crate::budget::BorrowingTurn;
use crate::pieces::Worklist;
use crate::{Batches, BoxError, Data, Error, Key, MemoryBudget, Pieces, Reservation, Workspace};

/// The values of one key, in the order that they came.
pub enum Group<V> {
    /// Values that fit in the operator's memory.
    Loaded(Vec<V>),
    /// More than that, to be read from storage.
    Streamed(Batches<V>),
}

/// Gives each key with its values in a `Vec`.
///
/// A group too large for the operator borrows from the budget until the next group is read, which
/// spills stored rows. Past the pool and its own task's share it is [`Error::GroupTooLarge`]: the
/// other tasks may be using theirs.
pub fn group_into_vecs<K: Key, V: Data>(
    input: Pieces<Batches<(K, V)>>,
    workspace: &Workspace,
) -> Batches<(K, Vec<V>)> {
    let (budget, mut loan) = (workspace.budget().clone(), None::<Loan>);
    group(input, workspace, move |key, values| {
        loan.take();
        match values {
            Group::Loaded(values) => Ok((key, values)),
            Group::Streamed(values) => {
                Ok((key, loan.insert(Loan::default()).load(values, &budget)?))
            }
        }
    })
}

#[derive(Default)]
struct Loan {
    reservations: Vec<Reservation>,
    turn: Option<Option<BorrowingTurn>>,
}

impl Loan {
    fn load<V: Data>(
        &mut self,
        input: Batches<V>,
        budget: &MemoryBudget,
    ) -> Result<Vec<V>, BoxError> {
        let (mut input, mut values, mut held) = (Paced::new(input), Vec::new(), 0);
        let limit = budget.pool() + budget.task_share();
        while let Some(bytes) = input.fill(&mut values)? {
            held += bytes;
            if held > limit {
                return Err(Error::GroupTooLarge { limit }.into());
            }
            if held > budget.task_share() / 2 {
                self.turn.get_or_insert_with(|| budget.turn_to_borrow());
            }
            self.reservations.push(budget.reserve(bytes)?);
        }
        Ok(values)
    }
}

/// Gives one row for each key: what `finish` makes of the key and its values.
pub fn group<K: Key, V: Data, U: 'static>(
    input: Pieces<Batches<(K, V)>>,
    workspace: &Workspace,
    mut finish: impl FnMut(K, Group<V>) -> Result<U, BoxError> + 'static,
) -> Batches<U> {
    let (mut work, workspace) = (Worklist::new(input, workspace), workspace.clone());
    let (mut grouper, mut loaded) = (Grouper::default(), None::<LoadedGroups<K, V>>);
    let (mut rows, mut rounds) = (Vec::new(), 0);
    // Beside its row, a value may need an entry in the table and a vector of its own.
    let row = size_of::<(K, V)>().max(1);
    let limit = piece_memory(&workspace) / (3 * row + 64) * row;
    Batches::from_fn(move |out, max| {
        if let Some(groups) = loaded.as_mut().filter(|groups| groups.sizes.len() > 0) {
            for (key, values) in groups.take(max) {
                out.push(finish(key, Group::Loaded(values))?);
            }
            return Ok(true);
        }
        loaded = None;
        let Some(piece) = work.next()? else { return Ok(false) };
        let mut input = Paced::new(piece.rows);
        if !piece.is_too_large && input.fill_up_to(&mut rows, limit)? {
            loaded = Some(grouper.group(&mut rows));
            return Ok(true);
        }
        let only_key = piece.has_one_key.then(|| rows[0].0.clone());
        let all = input.put_back(std::mem::take(&mut rows));
        if let Some(key) = only_key {
            out.push(finish(key, Group::Streamed(all.map(|(_, value)| value)))?);
        } else {
            work.push_split(Splitter::new(&mut rounds).split(all, &workspace)?);
        }
        Ok(true)
    })
}

/// The groups of one piece. Each gets its vector only when its turn has come, which an allocator
/// serves several times faster than all at once.
struct LoadedGroups<K, V> {
    /// Each key, with the number of its values.
    sizes: vec::IntoIter<(K, u32)>,
    values: Permuted<V>,
}

impl<K, V: Clone> Iterator for LoadedGroups<K, V> {
    type Item = (K, Vec<V>);

    #[inline]
    fn next(&mut self) -> Option<(K, Vec<V>)> {
        let (key, size) = self.sizes.next()?;
        let mut values = Vec::with_capacity(size as usize);
        self.values.take(size as usize, &mut values);
        Some((key, values))
    }
}

/// Buffers that are reused from piece to piece.
#[derive(Default)]
struct Grouper {
    /// Each row's group.
    numbers: Vec<u32>,
    /// Each group's size, and then the place of its next value.
    counters: Vec<u32>,
}

impl Grouper {
    /// A counting sort of the values, by the number of their key.
    fn group<K: Key, V: Data>(&mut self, rows: &mut Vec<(K, V)>) -> LoadedGroups<K, V> {
        let Self { numbers, counters } = self;
        let mut keys = HashTable::<(K, u32)>::with_capacity(counters.len().min(rows.len()));
        let mut values = Vec::with_capacity(rows.len());
        numbers.clear();
        counters.clear();
        numbers.extend(rows.drain(..).map(|(key, value)| {
            values.push(value);
            let hash = table_hash(&key);
            let number = match keys.find(hash, |entry| entry.0 == key) {
                Some(entry) => entry.1,
                None => {
                    let number = counters.len() as u32;
                    keys.insert_unique(hash, (key, number), |entry| table_hash(&entry.0));
                    counters.push(0);
                    number
                }
            };
            counters[number as usize] += 1;
            number
        }));

        let mut end = 0;
        let sizes = Vec::from_iter(keys.into_iter().map(|(key, number)| {
            let size = std::mem::replace(&mut counters[number as usize], end);
            end += size;
            (key, size)
        }));
        let mut order = vec![0; values.len()];
        for (row, &number) in numbers.iter().enumerate() {
            let place = &mut counters[number as usize];
            order[*place as usize] = row as u32;
            *place += 1;
        }
        LoadedGroups { sizes: sizes.into_iter(), values: Permuted::new(values, order) }
    }
}
