//! The graph of active stages: how it grows, closes and shrinks. Nothing here recurses.

use rdd_api::ShuffleDependency;

use super::{ActiveStage, Closed, Machine, StageId};
use crate::Event;

impl Machine {
    pub(super) fn add_stage(&mut self, stage: ActiveStage) -> StageId {
        self.last_stage += 1;
        let id = self.last_stage;
        self.listeners
            .emit(Event::StagePlanned { stage: stage.info(id), tasks: stage.pending.len() });
        self.writers.extend(stage.stage.shuffle().map(|shuffle| (shuffle.id(), id)));
        self.stages.insert(id, stage);
        id
    }

    /// Has `first` wait for each shuffle that it reads and that lacks outputs, and so on upwards.
    pub(super) fn plan(&mut self, first: StageId) {
        let mut unplanned = vec![first];
        while let Some(id) = unplanned.pop() {
            for input in self.stage(id).stage.inputs() {
                let parent = match self.writers.get(&input.id()) {
                    Some(&parent) => parent,
                    None => {
                        let missing = self.missing_outputs(&input);
                        if missing.is_empty() {
                            continue;
                        }
                        let stage =
                            ActiveStage::new(self.stage(id).owner, input.map_stage(), missing);
                        let parent = self.add_stage(stage);
                        unplanned.push(parent);
                        parent
                    }
                };
                self.stage(id).parents.insert(parent);
                self.stage(parent).children.insert(id);
            }
            self.unsettled.push(id);
        }
    }

    /// Stops a stage. A failure passes on to the stages that wait for it, and those that only it
    /// was waiting for are abandoned.
    pub(super) fn close(&mut self, first: StageId, why: Closed) {
        let mut closing = vec![(first, why)];
        while let Some((id, why)) = closing.pop() {
            let stage = self.stage(id);
            if stage.closed.is_some() {
                continue;
            }
            if let Closed::Failed(_) = why {
                closing.extend(stage.children.iter().map(|&child| (child, why.clone())));
            }
            stage.close(why);
            for parent in stage.parents.clone() {
                let children = &self.stages[&parent].children;
                let is_needed = children.iter().any(|child| self.stages[child].closed.is_none());
                if !is_needed {
                    closing.push((parent, Closed::Abandoned));
                } else if self.stage(parent).closed.is_none() {
                    self.stage(parent).children.remove(&id);
                    self.stage(id).parents.remove(&parent);
                }
            }
            self.unsettled.push(id);
        }
    }

    /// Gives a stage its turn if it is ready, and retires it if it is done.
    pub(super) fn settle(&mut self, id: StageId) {
        let Some(stage) = self.stages.get_mut(&id).filter(|stage| stage.parents.is_empty()) else {
            return;
        };
        if !stage.pending.is_empty() {
            if !std::mem::replace(&mut stage.has_turn, true) {
                self.turns.push_back(id);
            }
            return;
        }
        if stage.running > 0 {
            return;
        }
        if let (Some(shuffle), None) = (stage.stage.shuffle().cloned(), &stage.closed) {
            // Outputs may have been lost while the others were made.
            let missing = self.missing_outputs(&shuffle);
            if !missing.is_empty() {
                self.stage(id).pending = missing.into();
                return self.plan(id);
            }
        }
        self.retire(id);
    }

    fn retire(&mut self, id: StageId) {
        let Some(mut stage) = self.stages.remove(&id) else { return };
        if let Some(shuffle) = stage.stage.shuffle() {
            self.writers.remove(&shuffle.id());
        }
        if stage.has_turn {
            self.turns.retain(|&turn| turn != id);
        }
        let (children, was_closed) = (std::mem::take(&mut stage.children), stage.closed.is_some());
        stage.retire(id, &mut self.listeners);
        for child in children {
            self.stage(child).parents.remove(&id);
            self.unsettled.push(child);
            // A job that came while the stage was closing still needs its shuffle.
            if was_closed && self.stage(child).closed.is_none() {
                self.plan(child);
            }
        }
    }

    fn missing_outputs(&self, shuffle: &ShuffleDependency) -> Vec<usize> {
        if !self.lost_workers.is_empty() {
            shuffle.forget_outputs(|_, made| self.lost_workers.contains(&made.worker));
        }
        shuffle.missing_outputs()
    }
}
