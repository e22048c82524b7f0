//! `olivine tune`. The search itself is tested against models, in `olivine-measure`.

use crate::bench::saxpy_folder;
use crate::support::{Run, command, finish};

fn tune(folder: &tempfile::TempDir, device: &str, goal: &str, flags: &[&str]) -> Run {
    let common = [
        "tune",
        "--device",
        device,
        "--file",
        "w/saxpy.toml",
        "--goal",
        goal,
    ];
    finish(command().current_dir(folder).args(common).args(flags))
}

#[test]
fn on_the_emulator_it_verifies_and_recommends_nothing() {
    let folder = saxpy_folder(&[]);
    let goal = "p99 of small under 50 µs and p50 probe < 1ms, then the most throughput for large";
    let tuning = &tune(&folder, "emulator", goal, &["--json"]).json()["tuning"];
    assert_eq!(tuning["outcome"], "emulated");
    assert!(tuning["best"].is_null());
    assert_eq!(tuning["trials"][0]["workloads"][0]["verified"], true);
    assert_eq!(tuning["streams"][1]["workloads"][2]["name"], "large");
    assert!(
        tune(&folder, "emulator", goal, &[])
            .text()
            .contains("No recommendation")
    );
    assert!(!folder.path().join("olivine-plan.toml").exists());
}

#[test]
fn a_wrong_result_fails_the_search() {
    let folder = saxpy_folder(&[("5,10,15,20", "0,0,0,0")]);
    tune(&folder, "emulator", "p99 small < 1s, most large", &[]).failed(1, &["wrong result"]);
}

#[test]
fn a_bad_goal_is_the_inputs_fault() {
    let folder = saxpy_folder(&[]);
    for (goal, words) in [
        ("make it fast", "a goal reads like"),
        (
            "p99 smal < 50us, most large",
            "there are: small, large, compute",
        ),
        (
            "throughput of large over 2 TFLOP/s, most small",
            "counts its work in B",
        ),
    ] {
        tune(&folder, "emulator", goal, &[]).failed(2, &[words]);
    }
}

mod gpu {
    use olivine::{Device, PlanFile};

    use super::{saxpy_folder, tune};

    #[test]
    #[ignore = "needs an NVIDIA GPU"]
    fn a_loose_goal_gives_a_plan_that_loads() {
        let folder = saxpy_folder(&[]);
        let goal = "throughput of small over 1/s, most compute";
        let report = tune(&folder, "0", goal, &["--json", "--repeats", "2"]).json();
        let plan = PlanFile::load(folder.path().join("olivine-plan.toml")).unwrap();
        let partitions = plan.apply(&Device::new(0).unwrap()).unwrap();
        assert_eq!(
            report["tuning"]["best"]["workloads"][1]["sms"],
            partitions["compute"].sm_count()
        );
    }

    #[test]
    #[ignore = "needs an NVIDIA GPU"]
    fn an_impossible_goal_gives_no_plan() {
        let folder = saxpy_folder(&[]);
        let run = tune(
            &folder,
            "0",
            "p99 probe < 1ns, most large",
            &["--samples", "1"],
        );
        run.failed(1, &["cannot be met"]);
        assert!(run.stdout.contains("No split meets the goal"));
        assert!(!folder.path().join("olivine-plan.toml").exists());
    }
}
