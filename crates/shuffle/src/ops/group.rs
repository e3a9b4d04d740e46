//! Gathers the values of each key.

use hashbrown::HashTable;

use super::split::{ONE_KEY_BUCKETS, Splitter};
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
    let mut grouper = Grouper::default();
    let (mut rows, mut rounds) = (Vec::new(), 0);
    // Beside its row, a value may need an entry in the table and a vector of its own.
    let row = size_of::<(K, V)>().max(1);
    let limit = piece_memory(&workspace) / (3 * row + 64) * row;
    let groups = Batches::concat(move || {
        let Some(piece) = work.next()? else { return Ok(None) };
        let mut input = Paced::new(piece.rows);
        if input.fill_up_to(&mut rows, limit)? {
            return Ok(Some(grouper.group(&mut rows)));
        }
        let key = rows[0].0.clone();
        let all = input.put_back(std::mem::take(&mut rows));
        if piece.has_one_key {
            let values = Group::Streamed(all.map(|(_, value)| value));
            return Ok(Some(Batches::from_rows([(key, values)])));
        }
        work.push_split(Splitter::new(&mut rounds).split(all, &workspace)?, ONE_KEY_BUCKETS);
        Ok(Some(Batches::empty()))
    });
    groups.try_map(move |(key, values)| finish(key, values))
}

/// Buffers that are reused from piece to piece.
#[derive(Default)]
struct Grouper {
    /// Each row's group.
    numbers: Vec<u32>,
    sizes: Vec<u32>,
    last_groups: usize,
}

impl Grouper {
    /// Counts first, so that each group's vector is allocated once.
    fn group<K: Key, V: Data>(&mut self, rows: &mut Vec<(K, V)>) -> Batches<(K, Group<V>)> {
        let mut keys = HashTable::<(K, u32)>::with_capacity(self.last_groups.min(rows.len()));
        let mut values = Vec::with_capacity(rows.len());
        self.numbers.clear();
        self.sizes.clear();
        self.numbers.extend(rows.drain(..).map(|(key, value)| {
            values.push(value);
            let hash = table_hash(&key);
            let number = match keys.find(hash, |entry| entry.0 == key) {
                Some(entry) => entry.1,
                None => {
                    let number = self.sizes.len() as u32;
                    keys.insert_unique(hash, (key, number), |entry| table_hash(&entry.0));
                    self.sizes.push(0);
                    number
                }
            };
            self.sizes[number as usize] += 1;
            number
        }));
        self.last_groups = keys.len();

        let mut groups: Vec<Vec<V>> =
            self.sizes.iter().map(|&size| Vec::with_capacity(size as usize)).collect();
        for (value, &number) in values.into_iter().zip(&self.numbers) {
            groups[number as usize].push(value);
        }
        Batches::from_rows(keys.into_iter().map(move |(key, number)| {
            (key, Group::Loaded(std::mem::take(&mut groups[number as usize])))
        }))
    }
}
