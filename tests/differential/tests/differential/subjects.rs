//! Each subject's cases, against the host and against what a GPU gave.

use olivine::Device;
use olivine_differential_tests::{Answers, load, recorded};

fn matches_host(device: &Device, subject: &str) {
    let (_, groups) = cases::SUBJECTS
        .iter()
        .find(|(name, _)| *name == subject)
        .unwrap();
    // With this set, a long subject can be spread over processes.
    let chosen = std::env::var("OLIVINE_DIFFERENTIAL_GROUP").unwrap_or_default();
    let groups = Vec::from_iter(
        groups
            .iter()
            .filter(|group| group.name.starts_with(&chosen)),
    );
    assert!(!groups.is_empty(), "no case of `{subject}` would run");
    let module = load(
        device,
        &Vec::from_iter(groups.iter().map(|group| group.name)),
    )
    .unwrap();
    let mut faults = Vec::new();
    for group in groups {
        let answers = Answers::compute(&module, group)
            .unwrap_or_else(|error| panic!("{}: {error}", group.name));
        faults.extend(answers.differences_from_host());
        let line = answers.line();
        if !device.is_emulated() {
            println!("\nanswer: {line}");
        } else if let Some(recorded) =
            recorded::line(group.name).filter(|&recorded| recorded != line)
        {
            faults.push(format!("the GPU gave `{recorded}`, not `{line}`; if the cases have changed, record them again"));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

crate::on_both! {
    addresses: super::matches_host,
    atomics: super::matches_host,
    calls: super::matches_host,
    casts: super::matches_host,
    #[cfg(feature = "crates")]
    crates: super::matches_host,
    floats: super::matches_host,
    heap: super::matches_host,
    integers: super::matches_host,
    known_failures: super::matches_host,
    layout: super::matches_host,
    library: super::matches_host,
    programs: super::matches_host,
    text: super::matches_host,
}
