//! Races between launches and copies.

use olivine_emulator::FindingKind::{Race, Uninitialised};
use olivine_emulator::{Config, Error, Launch, Machine, Order};

use crate::harness::*;

struct Streams {
    machine: Machine,
    out: u64,
    flags: u64,
    orders: [Order; 2],
}

impl Streams {
    fn new() -> Self {
        let machine = Machine::new(Config::checked());
        let (out, flags) = (zeroed(&machine, 32), zeroed(&machine, 1));
        Self {
            machine,
            out,
            flags,
            orders: [Order::new(1), Order::new(2)],
        }
    }

    fn next(&mut self, stream: usize) -> Order {
        self.orders[stream].advance();
        self.orders[stream].clone()
    }

    fn wait(&mut self, stream: usize) {
        let event = self.orders[1 - stream].clone();
        self.orders[stream].join(&event);
    }

    fn launch(&mut self, stream: usize, body: &str) -> Result<(), Error> {
        let (order, kernel) = (self.next(stream), case(1, 32, body).kernel(&self.machine)?);
        self.machine
            .launch(
                &kernel,
                &Launch::new([1; 3], [32, 1, 1], &parameters(self.out, self.flags)),
                &order,
            )
            .map(drop)
    }
}

const WRITE: &str = "st.global.u32 [%mine], %t;";
const READ: &str = "ld.global.u32 %r0, [%mine];";

#[test]
fn kernels_on_two_streams_race_unless_one_waits() {
    for (first, second) in [(WRITE, READ), (READ, WRITE), (WRITE, WRITE)] {
        let mut streams = Streams::new();
        streams.launch(0, first).unwrap();
        streams.wait(1);
        streams.launch(1, second).unwrap();
        streams.launch(1, WRITE).unwrap();
        let found = finding(streams.launch(0, first));
        assert!(
            found.kind == Race
                && ["between streams", "on stream 1", "on stream 2"]
                    .iter()
                    .all(|text| found.report.contains(text)),
            "{found}"
        );
    }
}

#[test]
fn reads_and_atomics_may_overlap() {
    let mut streams = Streams::new();
    for stream in [0, 1, 0] {
        streams
            .launch(stream, &format!("{READ} red.add.u32 [%flags], 1;"))
            .unwrap();
    }
    streams.wait(1);
    let order = streams.next(1);
    assert_eq!(
        words(&streams.machine, streams.flags, 1, &order).unwrap(),
        [96]
    );
}

#[test]
fn copies_and_frees_race_with_kernels() {
    type Operation = fn(&Streams, &Order) -> Result<(), Error>;
    let operations: [Operation; 4] = [
        |streams, order| streams.machine.read(streams.out + 5, &mut [0], order),
        |streams, order| streams.machine.fill(streams.out, &[1], 128, order),
        |streams, order| streams.machine.copy(streams.flags, streams.out, 4, order),
        |streams, order| streams.machine.free(streams.out, order),
    ];
    for (operation, waits) in operations
        .into_iter()
        .flat_map(|operation| [(operation, false), (operation, true)])
    {
        let mut streams = Streams::new();
        streams.launch(0, WRITE).unwrap();
        if waits {
            streams.wait(1);
        }
        let order = streams.next(1);
        let outcome = operation(&streams, &order);
        if waits {
            outcome.unwrap()
        } else {
            assert_eq!(finding(outcome).kind, Race)
        }
    }
}

#[test]
fn a_flag_orders_streams_too() {
    let mut streams = Streams::new();
    streams.launch(0, WRITE).unwrap();
    streams
        .launch(0, "st.release.gpu.u32 [%flags], 1;")
        .unwrap();
    streams
        .launch(1, &format!("ld.acquire.gpu.u32 %r1, [%flags]; {READ}"))
        .unwrap();
}

#[test]
fn copies_carry_definedness() {
    let mut streams = Streams::new();
    let (fresh, order) = (streams.machine.allocate(4).unwrap(), streams.next(0));
    streams
        .machine
        .copy(streams.out + 12, fresh, 4, &order)
        .unwrap();
    let found = finding(streams.launch(0, &format!("{READ} setp.eq.u32 %p0, %r0, 0; @%p0 ret;")));
    assert!(
        found.kind == Uninitialised && found.report.contains("offset 12"),
        "{found}"
    );
}
