use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::time::Duration;

use memmap2::MmapRaw;
use parking_lot::{
    ArcReentrantMutexGuard, Condvar, Mutex, MutexGuard, RawMutex, RawThreadId, ReentrantMutex,
};

use crate::pages::{Extent, PAGE_BYTES};
use crate::{Error, Result};

/// A task needs about a megabyte beside its share, for batches, read buffers and its stack. So only
/// a few tasks may have shares as small as this, and further ones need the usual least.
const SMALLEST_TASK_SHARE: usize = 256 << 10;
const MOST_SMALL_SHARES: usize = 4;
const USUAL_LEAST_SHARE: usize = 8 << 20;
/// Shares grow past this only within a quarter of the budget. Larger ones put off an operator's second
/// pass, but leave a smaller pool, and so make that pass spill sooner.
const AMPLE_TASK_SHARE: usize = 32 << 20;
/// Operators work on cache-sized pieces, so more than this would serve better as storage.
const LARGEST_TASK_SHARE: usize = 512 << 20;

/// Larger files would save little, and lose more map outputs when one is damaged.
const LARGEST_SPILL: usize = 64 << 20;
/// A borrower may itself be waiting for a task that wants to borrow, so the wait has an end.
const LONGEST_WAIT_TO_BORROW: Duration = Duration::from_secs(30);

/// One memory limit, divided into a fixed working share for each running task and a pool for
/// stored rows.
///
/// Shares are fixed so that an operator's decisions, and so its row order, never depend on what
/// else is in memory. The pool is counted exactly, and makes room by spilling. Clones share it.
#[derive(Clone)]
pub struct MemoryBudget(Arc<Pool>);

struct Pool {
    total: usize,
    task_share: usize,
    max_tasks: usize,
    reserved: AtomicUsize,
    peak: AtomicUsize,
    /// Pages to use again. They take up only room that nothing has reserved.
    idle_pages: Mutex<Vec<MmapRaw>>,
    holders: Mutex<Holders>,
    spill_ended: Condvar,
    last_spill_waited: AtomicBool,
    borrower: Arc<ReentrantMutex<()>>,
}

#[derive(Default)]
struct Holders {
    all: Vec<Weak<dyn Spillable>>,
    spilling: usize,
}

/// Something that holds [`Reservation`]s, and can give them up when another needs the memory.
pub trait Spillable: Send + Sync {
    /// The bytes that `spill` could free now. This is called under a lock, and must not block.
    fn spillable_bytes(&self) -> usize;

    /// Frees some of those bytes. It must not call [`MemoryBudget::reserve`].
    fn spill(&self) -> Result<()>;

    /// Whether the bytes are cached rows, which go last while they fill under half of the pool.
    fn is_cache(&self) -> bool {
        false
    }

    /// Whether it has nothing to spill, and will have nothing unless it registers again. The budget
    /// then stops asking it. This too must not block.
    fn is_spent(&self) -> bool {
        false
    }
}

/// Memory taken from a [`MemoryBudget`], and given back on drop.
pub struct Reservation {
    budget: MemoryBudget,
    bytes: usize,
}

pub(crate) type BorrowingTurn = ArcReentrantMutexGuard<RawMutex, RawThreadId, ()>;

impl MemoryBudget {
    /// The fewest bytes that a budget can have.
    pub const SMALLEST: usize = 1 << 20;

    /// A budget of `bytes` for up to `threads` tasks at a time. At most half goes to their shares.
    pub fn new(bytes: usize, threads: usize) -> Result<Self> {
        if bytes < Self::SMALLEST {
            return Err(Error::BudgetTooSmall { bytes });
        }
        let small_shares = MOST_SMALL_SHARES.min(bytes / 2 / SMALLEST_TASK_SHARE);
        let max_tasks = threads.clamp(1, small_shares.max(bytes / 2 / USUAL_LEAST_SHARE));
        let ample_share = (bytes / 4 / max_tasks).clamp(AMPLE_TASK_SHARE, LARGEST_TASK_SHARE);
        Ok(Self(Arc::new(Pool {
            total: bytes,
            task_share: (bytes / 2 / max_tasks).min(ample_share),
            max_tasks,
            reserved: AtomicUsize::new(0),
            peak: AtomicUsize::new(0),
            idle_pages: Mutex::default(),
            holders: Mutex::default(),
            spill_ended: Condvar::new(),
            last_spill_waited: AtomicBool::new(false),
            borrower: Arc::default(),
        })))
    }

    /// The whole budget.
    pub fn total(&self) -> usize {
        self.0.total
    }

    /// The working memory of one task.
    pub fn task_share(&self) -> usize {
        self.0.task_share
    }

    /// How many tasks may run at once: the thread count, unless their shares would be too small.
    pub fn max_tasks(&self) -> usize {
        self.0.max_tasks
    }

    /// The size of the pool that reservations come from.
    pub fn pool(&self) -> usize {
        self.0.total - self.0.task_share * self.0.max_tasks
    }

    /// How much one spill should free: only part of the pool, so that several can run at once.
    pub fn spill_bytes(&self) -> usize {
        LARGEST_SPILL.min(self.pool() / 4)
    }

    /// The bytes reserved now.
    pub fn reserved(&self) -> usize {
        self.0.reserved.load(Relaxed)
    }

    /// The most bytes that were ever reserved at once.
    pub fn peak_reserved(&self) -> usize {
        self.0.peak.load(Relaxed)
    }

    /// Lets [`reserve`](Self::reserve) spill `holder` until it is dropped or spent.
    pub fn register(&self, holder: Weak<dyn Spillable>) {
        let all = &mut self.0.holders.lock().all;
        if all.len() == all.capacity() {
            all.retain(|holder| holder.strong_count() > 0);
            all.reserve(all.len());
        }
        all.push(holder);
    }

    /// Reserves `bytes` if the pool has them free.
    pub fn try_reserve(&self, bytes: usize) -> Option<Reservation> {
        let grow = |held: usize| Some(held + bytes).filter(|&held| held <= self.pool());
        let before = self.0.reserved.fetch_update(Relaxed, Relaxed, grow).ok()?;
        Some(self.granted(before, bytes))
    }

    /// Reserves `bytes`, spilling others to make room. When nothing is left to spill, the pool is
    /// overdrawn rather than the caller stuck, and the next reservation spills the excess.
    pub fn reserve(&self, bytes: usize) -> Result<Reservation> {
        loop {
            if let Some(reservation) = self.try_reserve(bytes) {
                return Ok(reservation);
            }
            let mut holders = self.0.holders.lock();
            // A spill under way will soon make room. Spilling scraps meanwhile only makes small files.
            let least = if holders.spilling > 0 { self.spill_bytes() / 2 } else { 1 };
            if let Some(victim) = self.choose_victim(&mut holders, least) {
                Spilling::start(&self.0, holders).run(victim)?;
            } else if holders.spilling > 0 {
                self.0.spill_ended.wait(&mut holders);
            } else {
                return Ok(self.overdraw(bytes));
            }
        }
    }

    /// Counts `bytes` that are in use whether or not the pool has room.
    pub fn overdraw(&self, bytes: usize) -> Reservation {
        self.granted(self.0.reserved.fetch_add(bytes, Relaxed), bytes)
    }

    /// Whether fewer than `bytes` are free.
    pub(crate) fn lacks(&self, bytes: usize) -> bool {
        self.reserved() + bytes > self.pool()
    }

    /// Notes whether a spill had to wait for the disk, as the next one then will.
    pub(crate) fn note_spill(&self, has_waited: bool) {
        self.0.last_spill_waited.store(has_waited, Relaxed);
    }

    pub(crate) fn turn_to_spill_ahead(&self) -> Option<Spilling> {
        let holders = self.0.last_spill_waited.load(Relaxed).then(|| self.0.holders.lock())?;
        (holders.spilling == 0).then(|| Spilling::start(&self.0, holders))
    }

    /// Waits for the turn to hold a value larger than a task's share. One task does so at a time.
    pub(crate) fn turn_to_borrow(&self) -> Option<BorrowingTurn> {
        self.0.borrower.try_lock_arc_for(LONGEST_WAIT_TO_BORROW)
    }

    /// A page that `reserve` makes room for, unless the system refuses one.
    pub(crate) fn page(
        &self,
        reserve: impl FnOnce(usize) -> Result<Reservation>,
    ) -> Result<Option<Extent>> {
        let take_idle = || self.0.idle_pages.lock().pop();
        // Reserving may push idle pages out, or spill and so leave some.
        let idle = take_idle();
        let reservation = reserve(PAGE_BYTES)?;
        Ok(Extent::of_page(idle.or_else(take_idle), reservation))
    }

    /// Keeps a page that is about to give up its reservation, while there are fewer idle pages than
    /// two spills free, or than fill a quarter of the pool.
    pub(crate) fn keep_idle(&self, page: MmapRaw) {
        let mut idle = self.0.idle_pages.lock();
        if idle.len() * PAGE_BYTES < (self.pool() / 4).max(2 * self.spill_bytes()) {
            idle.push(page);
        }
    }

    /// Has the allocator give back what it holds for nothing, if that takes the process too far.
    pub(crate) fn check_heap(&self) {
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        crate::heap::trim_if_past(self.total());
    }

    fn granted(&self, before: usize, bytes: usize) -> Reservation {
        let room = self.pool().saturating_sub(before + bytes);
        self.0.idle_pages.lock().truncate(room / PAGE_BYTES);
        self.0.peak.fetch_max(before + bytes, Relaxed);
        Reservation { budget: self.clone(), bytes }
    }

    /// The largest holder, since large spills make few files. Spent ones are forgotten on the way.
    fn choose_victim(&self, holders: &mut Holders, least: usize) -> Option<Arc<dyn Spillable>> {
        let mut candidates = Vec::new();
        holders.all.retain(|holder| {
            let Some(holder) = holder.upgrade().filter(|it| !it.is_spent()) else { return false };
            candidates.extend(Some((holder.spillable_bytes(), holder)).filter(|c| c.0 > 0));
            true
        });
        let cached: usize = candidates.iter().filter(|c| c.1.is_cache()).map(|c| c.0).sum();
        let cache_first = cached > self.pool() / 2;
        let rank = |c: &(usize, Arc<dyn Spillable>)| (c.1.is_cache() == cache_first, c.0);
        let best = candidates.into_iter().max_by_key(rank);
        best.filter(|(bytes, holder)| *bytes >= least || holder.is_cache())
            .map(|(_, holder)| holder)
    }
}

/// A spill under way. Dropping it wakes the waiters, also when the spill panics.
pub(crate) struct Spilling(Arc<Pool>);

impl Spilling {
    fn start(pool: &Arc<Pool>, mut holders: MutexGuard<'_, Holders>) -> Self {
        holders.spilling += 1;
        Self(pool.clone())
    }

    pub fn run(self, victim: Arc<dyn Spillable>) -> Result<()> {
        victim.spill()
    }
}

impl Drop for Spilling {
    fn drop(&mut self) {
        self.0.holders.lock().spilling -= 1;
        self.0.spill_ended.notify_all();
    }
}

impl Reservation {
    /// The bytes held.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub(crate) fn budget(&self) -> &MemoryBudget {
        &self.budget
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.budget.0.reserved.fetch_sub(self.bytes, Relaxed);
    }
}
