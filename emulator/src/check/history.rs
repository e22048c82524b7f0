//! The launches and copies that a device has run, so that an old access can be placed and named.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use crate::memory::lock;
use crate::program::Listing;
use crate::{Error, Order};

/// Numbers the agents of a device from 1: each block of each launch, and each copy.
#[derive(Default)]
pub(crate) struct History(Mutex<Log>);

#[derive(Default)]
struct Log {
    events: Vec<Arc<Event>>,
    /// For each stream, its events in order.
    streams: HashMap<u64, Vec<Arc<Event>>>,
}

pub(crate) struct Event {
    pub agents: Range<u32>,
    pub order: Order,
    pub what: What,
    /// All agents below this one happen before the event.
    pub settled: u32,
}

pub(crate) enum What {
    Launch { listing: Arc<Listing>, shape: Shape },
    Transfer(&'static str),
}

/// A launch's dimensions. Its blocks are numbered cluster by cluster.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub grid: [u32; 3],
    pub cluster: [u32; 3],
    pub block: [u32; 3],
}

/// The coordinates of the `index`th cell of a box, with x varying fastest.
pub(crate) fn coordinates(index: u32, [x, y, _]: [u32; 3]) -> [u32; 3] {
    if index < x {
        [index, 0, 0]
    } else {
        [index % x, index / x % y, index / x / y]
    }
}

impl Shape {
    pub fn block_threads(&self) -> u32 {
        self.block.iter().product()
    }

    pub fn cluster_blocks(&self) -> u32 {
        self.cluster.iter().product()
    }

    pub fn clusters(&self) -> [u32; 3] {
        [0, 1, 2].map(|axis| self.grid[axis] / self.cluster[axis])
    }

    pub fn block_index(&self, number: u32) -> [u32; 3] {
        let size = self.cluster_blocks();
        if size == 1 {
            return coordinates(number, self.grid);
        }
        let (outer, inner) = (
            coordinates(number / size, self.clusters()),
            coordinates(number % size, self.cluster),
        );
        [0, 1, 2].map(|axis| outer[axis] * self.cluster[axis] + inner[axis])
    }

    pub fn name_thread(&self, block: u32, thread: u32) -> String {
        let ([x, y, z], [i, j, k]) = (self.block_index(block), coordinates(thread, self.block));
        format!("block ({x}, {y}, {z}), thread ({i}, {j}, {k})")
    }
}

impl History {
    pub fn begin(&self, agents: u32, order: &Order, what: What) -> Result<Arc<Event>, Error> {
        let mut log = lock(&self.0);
        let first = log.events.last().map_or(1, |last| last.agents.end);
        let end = first.checked_add(agents).ok_or_else(|| {
            Error::InvalidLaunch(
                "one device can check 2^32 blocks and copies in all: make a new one".into(),
            )
        })?;
        let first_unseen = |events: &Vec<Arc<Event>>| {
            let seen = events.partition_point(|event| order.follows(&event.order));
            events.get(seen).map(|event| event.agents.start)
        };
        let settled = log
            .streams
            .values()
            .filter_map(first_unseen)
            .min()
            .unwrap_or(first);
        let event = Arc::new(Event {
            agents: first..end,
            order: order.clone(),
            what,
            settled,
        });
        log.events.push(event.clone());
        log.streams
            .entry(order.step().stream)
            .or_default()
            .push(event.clone());
        Ok(event)
    }

    pub fn event_of(&self, agent: u32) -> Option<Arc<Event>> {
        let log = lock(&self.0);
        log.events
            .get(
                log.events
                    .partition_point(|event| event.agents.end <= agent),
            )
            .cloned()
    }

    /// Whether any event after `earlier` in stream order meets `test`.
    pub fn any_after(&self, earlier: &Event, test: impl Fn(&Event) -> bool) -> bool {
        let log = lock(&self.0);
        let later = log
            .events
            .iter()
            .rev()
            .take_while(|event| event.agents.start > earlier.agents.start);
        later
            .filter(|event| event.order.follows(&earlier.order))
            .any(|event| test(event))
    }
}
