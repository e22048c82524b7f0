//! `olivine plan`.

use serde_json::{Value, json};

use crate::support::{Run, olivine};

fn plan(split: &str) -> Run {
    olivine(["plan", "--device", "emulator", "--json", "--split", split])
}

fn granted(split: &str) -> Value {
    let plan = plan(split).json();
    plan["partitions"]
        .as_array()
        .unwrap()
        .iter()
        .map(|grant| grant["granted"].clone())
        .collect()
}

#[test]
fn grants_what_an_h100_does() {
    assert_eq!(granted("16,8,rest"), json!([16, 8, 108]));
    assert_eq!(granted(" REST , 16 "), json!([116, 16]));
    assert_eq!(granted("64,64"), json!([64, 64]));
}

#[test]
fn says_why_a_count_is_rounded_up() {
    let grant = &plan("5").json()["partitions"][0];
    assert_eq!(
        (&grant["requested"], &grant["granted"]),
        (&json!(5), &json!(8))
    );
    let reason = grant["reason"].as_str().unwrap();
    assert!(
        olivine(["plan", "--device", "emulator", "--split", "5"])
            .text()
            .contains(reason)
    );
}

#[test]
fn refuses_what_cannot_be() {
    plan("100,100").failed(2, &["132"]);
    plan("0,rest").failed(2, &["0"]);
    plan("rest,rest").failed(2, &["rest"]);
    plan("-8").failed(2, &["-8"]);
    plan("lots").failed(2, &["lots"]);
}
