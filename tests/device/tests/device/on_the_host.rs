//! What a kernel crate's own unit tests can call.

#![forbid(unsafe_code)]

use olivine_device::atomic::{Atomic, Ordering};
use olivine_device::half::{Bf16x2, bf16};
use olivine_device::vector::I8x4;
use olivine_device::{Matrix, Mutex};
use olivine_device_tests::random;
use test_kernels::floats::{METHODS, evaluate, ulps};

#[test]
fn atomics_and_locks_work_between_threads() {
    let (total, locked) = (Atomic::<f32>::new(0.0), Mutex::new(0));
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                for _ in 0..100 {
                    total.fetch_add(0.5, Ordering::Relaxed);
                    *locked.lock() += 1;
                }
            });
        }
    });
    assert_eq!((total.into_inner(), locked.into_inner()), (200.0, 400));
}

#[test]
fn arithmetic_works() {
    for (name, reference) in [
        ("exp", f64::exp as fn(f64) -> f64),
        ("ln", f64::ln),
        ("sin", f64::sin),
    ] {
        let method = METHODS.iter().position(|method| *method == name).unwrap();
        for x in random(1)
            .take(10_000)
            .map(|bits| f32::from_bits(bits as u32))
        {
            assert!(
                ulps(evaluate(method, x, 0.0), reference(x.into())) < 2.0,
                "{name}({x:e})"
            );
        }
    }
    assert_eq!(I8x4([1, -2, 3, -128]).dp4a(I8x4([5, 6, 7, -1]), 100), 242);
    let pair = Bf16x2([bf16::ONE, bf16::NEG_ONE]);
    assert_eq!(pair.mul_add(pair, pair).widen(), [2.0, 0.0]);
}

#[test]
fn values_show_themselves() {
    let matrix = Matrix::new(&[1, 2, 3, 4], 2, 2);
    let shown = format!("{matrix:?} {:?}", Mutex::new(5).lock());
    assert_eq!(shown, "[[1, 2], [3, 4]] 5");
}

#[test]
#[should_panic = "runs only inside a kernel"]
fn an_index_says_why_it_has_no_value() {
    olivine_device::thread::rank();
}
