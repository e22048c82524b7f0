//! Which launches and copies are ordered before which.

/// A place in the happens-before order of a device's work: a vector clock over streams.
///
/// Keep one for each stream, and one for the host. [`advance`](Self::advance) a stream's order
/// before each launch or copy. An event is a clone; waiting for it is [`join`](Self::join). Work
/// that the host submits joins the host's order, and a synchronisation joins the other way.
///
/// ```
/// use olivine_emulator::Order;
///
/// let (mut producer, mut consumer) = (Order::new(1), Order::new(2));
/// producer.advance();
/// let event = producer.clone();
/// assert!(!consumer.follows(&event));
/// consumer.join(&event);
/// assert!(consumer.follows(&event));
/// ```
#[derive(Clone, Debug, Default)]
pub struct Order {
    stream: u64,
    /// The latest step seen of each stream, sorted by stream.
    seen: Vec<Step>,
}

/// One launch or copy: the `tick`th of its stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Step {
    pub stream: u64,
    pub tick: u64,
}

impl Order {
    /// The start of a stream. The default order is that of stream 0.
    ///
    /// Work on one stream is always in order, so a caller with a single stream need never advance.
    pub fn new(stream: u64) -> Self {
        Self {
            stream,
            seen: Vec::new(),
        }
    }

    /// Moves on to the stream's next piece of work.
    pub fn advance(&mut self) {
        let Step { stream, tick } = self.step();
        self.learn(Step {
            stream,
            tick: tick + 1,
        });
    }

    /// Puts everything that `earlier` has seen before this stream's later work.
    pub fn join(&mut self, earlier: &Order) {
        for &step in &earlier.seen {
            self.learn(step);
        }
    }

    /// Whether the latest work of `earlier` happens before this place.
    pub fn follows(&self, earlier: &Order) -> bool {
        self.has_seen(earlier.step())
    }

    pub(crate) fn step(&self) -> Step {
        Step {
            stream: self.stream,
            tick: self.tick_of(self.stream),
        }
    }

    pub(crate) fn has_seen(&self, step: Step) -> bool {
        step.stream == self.stream || step.tick <= self.tick_of(step.stream)
    }

    fn tick_of(&self, stream: u64) -> u64 {
        let found = self.seen.binary_search_by_key(&stream, |step| step.stream);
        found.map_or(0, |index| self.seen[index].tick)
    }

    fn learn(&mut self, step: Step) {
        match self
            .seen
            .binary_search_by_key(&step.stream, |seen| seen.stream)
        {
            Ok(index) => self.seen[index].tick = self.seen[index].tick.max(step.tick),
            Err(index) => self.seen.insert(index, step),
        }
    }
}
