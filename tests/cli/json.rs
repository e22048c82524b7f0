//! Scripts read the output of `--json`. It may gain keys, but each key of a released sample in
//! `samples/` stays, with its type.

use serde_json::Value;

use crate::support::{olivine_in, write};

/// A `null` stands for any type, and an array's items must each fit one of the sample's.
fn keeps(sample: &Value, now: &Value, path: &str) -> Result<(), String> {
    match (sample, now) {
        (Value::Null, _) | (_, Value::Null) => Ok(()),
        (Value::Object(sample), Value::Object(now)) => sample.iter().try_for_each(|(key, was)| {
            let path = format!("{path}.{key}");
            keeps(was, now.get(key).ok_or(format!("{path} is gone"))?, &path)
        }),
        (Value::Array(sample), Value::Array(now)) => now.iter().try_for_each(|item| {
            let fits = sample.iter().map(|was| keeps(was, item, path));
            fits.reduce(Result::or).unwrap_or(Ok(()))
        }),
        _ if path == ".format" && sample != now => Err(format!("the format is now {now}")),
        _ if std::mem::discriminant(sample) == std::mem::discriminant(now) => Ok(()),
        _ => Err(format!("{path} was like {sample}, and is now {now}")),
    }
}

#[track_caller]
fn check(sample: &str, line: &str) {
    let folder = tempfile::tempdir().unwrap();
    let report = include_str!("../../measure/tests/formats/report-1.json");
    write(&folder, "report.json", report);
    olivine_in(&folder, "new project").text();
    let now = olivine_in(&folder, &format!("{line} --json")).json();
    let sample = serde_json::from_str(sample).unwrap();
    assert_eq!(keeps(&sample, &now, ""), Ok(()), "{now:#}");
}

#[test]
fn a_lost_key_or_a_new_type_is_noticed() {
    let judge = |now: &str| {
        let sample = serde_json::json!({"format": 1, "items": [{"a": 1}]});
        keeps(&sample, &serde_json::from_str(now).unwrap(), "").is_ok()
    };
    assert!(judge(r#"{"format": 1, "items": [{"a": 2, "b": 3}]}"#));
    assert!(!judge(r#"{"format": 1, "items": [{"b": 3}]}"#));
    assert!(!judge(r#"{"format": 1, "items": [{"a": "2"}]}"#));
    assert!(!judge(r#"{"format": 2, "items": []}"#));
}

#[test]
fn info() {
    check(include_str!("samples/info.json"), "info");
}

#[test]
fn plan() {
    let line = "plan --device emulator --split 5,25%,rest";
    check(include_str!("samples/plan.json"), line);
}

#[test]
fn bench() {
    let line = "bench --device emulator --split 8 --workload compute";
    check(include_str!("samples/bench.json"), line);
}

#[test]
fn compare() {
    let line = "compare report.json report.json";
    check(include_str!("samples/compare.json"), line);
}

#[test]
fn build() {
    let line = "build project/kernels -o saxpy.ptx";
    check(include_str!("samples/build.json"), line);
}
