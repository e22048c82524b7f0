//! `olivine info`.

use crate::support::olivine;

#[test]
fn lists_the_emulator_and_the_toolchain() {
    let info = olivine(["info", "--json"]).json();
    let emulator = info["devices"].as_array().unwrap().last().unwrap();
    assert_eq!(emulator["emulated"], true);
    assert_eq!(emulator["sms"], 132);
    assert_eq!(info["toolchain"][0]["name"], "rustc");
    assert!(olivine(["info"]).text().contains("132 SMs"));
}

#[test]
fn either_finds_a_gpu_or_says_why_not() {
    let info = olivine(["info", "--json"]).json();
    let gpus = info["devices"].as_array().unwrap().len() - 1;
    let problems = info["driver"]["problems"].as_array().unwrap().len();
    assert!(gpus + problems > 0, "{info}");
}

#[test]
fn works_without_a_toolchain() {
    let mut command = crate::support::command();
    command.args(["info", "--json"]).env_clear().env("PATH", "");
    let info = crate::support::finish(&mut command).json();
    assert!(info["toolchain"][0]["found"].is_null());
    assert!(info["toolchain"][0]["advice"].is_string());
}

#[test]
fn a_device_that_is_not_there_is_bad_input() {
    olivine(["info", "--device", "99"]).failed(2, &["error"]);
    olivine(["info", "--device", "gpu"]).failed(2, &["emulator", "ordinal"]);
}
