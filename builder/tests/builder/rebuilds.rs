//! The PTX is never stale, never rebuilt for nothing, and the same wherever the source is.

use std::{
    fs, thread,
    time::{Duration, SystemTime},
};

use crate::fixture::{Fixture, assert_has, assert_lacks, kernel_source, manifest, ptx};

pub const WRITES_VALUE: &str = "#[kernel] pub unsafe fn k(x: *mut u32) { unsafe { *x = VALUE } }";

#[track_caller]
pub fn stored_value(ptx: &str) -> u32 {
    let store = ptx
        .lines()
        .find(|line| line.contains("st.global"))
        .unwrap_or_else(|| panic!("{ptx}"));
    store
        .rsplit(' ')
        .next()
        .unwrap()
        .trim_end_matches(';')
        .parse()
        .unwrap()
}

#[test]
fn a_feature_off_on_off() {
    let code = format!(
        "const VALUE: u32 = if cfg!(feature = \"more\") {{ 22 }} else {{ 11 }};\n{WRITES_VALUE}"
    );
    let fixture = Fixture::with_manifest(&code, "[features]\nmore = []");
    let file = fixture.dir.join("out.ptx");
    let values = ["", "more", ""].map(|features| {
        fixture
            .builder()
            .features([features])
            .output(&file)
            .build()
            .unwrap();
        stored_value(&fs::read_to_string(&file).unwrap())
    });
    assert_eq!(values, [11, 22, 11]);
}

#[test]
fn an_edit_of_a_dependency_rebuilds_and_nothing_else_does() {
    let fixture = Fixture::with_manifest(
        &format!("use values::VALUE;\n{WRITES_VALUE}"),
        "values.path = \"values\"",
    );
    fixture.add_crate("values", "", "#![no_std] pub const VALUE: u32 = 1;");
    let build = || {
        fixture
            .builder()
            .build()
            .map(|built| (stored_value(built.ptx()), built.is_fresh()))
            .unwrap()
    };
    assert_eq!([build(), build()], [(1, false), (1, true)]);
    fixture.write("values/src/lib.rs", "#![no_std] pub const VALUE: u32 = 2;");
    assert_eq!([build(), build()], [(2, false), (2, true)]);

    // As if it were unpacked from an old archive.
    fixture.write("values/src/lib.rs", "#![no_std] pub const VALUE: u32 = 3;");
    let file = fs::File::options()
        .write(true)
        .open(fixture.dir.join("values/src/lib.rs"));
    file.unwrap()
        .set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(1 << 30))
        .unwrap();
    assert_eq!([build(), build()], [(3, false), (3, true)]);
}

#[test]
fn equal_source_gives_equal_ptx_anywhere() {
    let code = "#[inline(never)] fn id<T: 'static>() -> core::any::TypeId { core::any::TypeId::of::<T>() }
        struct Own;
        #[kernel] pub unsafe fn k(x: &[u32], i: usize, y: *mut (u32, core::any::TypeId, &'static str)) {
            unsafe { *y = (x[i], core::hint::black_box(id::<Own> as fn() -> _)(), file!()) }
        }";
    let [first, second] = ["here", "some/where else"].map(|folder| {
        let fixture = Fixture::empty(folder);
        fixture
            .write("Cargo.toml", manifest("sample", "[workspace]"))
            .write("src/lib.rs", kernel_source(code));
        let ptx = fixture.ptx();
        let written = Vec::from_iter(
            fs::read_dir(&fixture.dir)
                .unwrap()
                .flatten()
                .map(|entry| entry.file_name()),
        );
        assert_eq!(
            written.len(),
            3,
            "something was written beside the sources: {written:?}"
        );
        ptx
    });
    assert_eq!(first, second);
    assert_lacks(&first, &["_RNv", "fixtures"]);
}

#[test]
fn builds_at_once_agree() {
    let fixture = Fixture::new(&format!("const VALUE: u32 = 5;\n{WRITES_VALUE}"));
    let values = thread::scope(|scope| {
        let builds = [true, true, false]
            .map(|fma| (fixture.builder().fma(fma), scope))
            .map(|(builder, scope)| scope.spawn(|| ptx(builder)));
        builds.map(|build| stored_value(&build.join().unwrap()))
    });
    assert_eq!(values, [5; 3]);
}

#[test]
fn a_damaged_result_is_made_again() {
    let fixture = Fixture::new(&format!("const VALUE: u32 = 6;\n{WRITES_VALUE}"));
    let first = fixture.builder().build().unwrap();
    for file in fs::read_dir(first.path().parent().unwrap()).unwrap() {
        fs::write(file.unwrap().path(), "[\"cut sho").unwrap();
    }
    let second = fixture.builder().build().unwrap();
    assert_eq!(fs::read_to_string(second.path()).unwrap(), first.ptx());
}

#[test]
fn patches_and_vendored_sources_of_the_workspace_apply() {
    let fixture = Fixture::empty("vendored");
    fs::remove_file(fixture.dir.join("Cargo.lock")).unwrap();
    let package = |name: &str| {
        format!("[package]\nname = \"{name}\"\nversion = \"1.0.0\"\nedition = \"2024\"\n")
    };
    for (folder, name, value) in [
        ("vendor/tens", "tens", 30),
        ("vendor/ones", "ones", 1),
        ("patched", "ones", 7),
    ] {
        fixture.write(&format!("{folder}/Cargo.toml"), package(name));
        fixture.write(
            &format!("{folder}/src/lib.rs"),
            format!("#![no_std] pub const VALUE: u32 = {value};"),
        );
        fixture.write(&format!("{folder}/.cargo-checksum.json"), "{\"files\": {}}");
    }
    // This crate does without the device crate, whose dependencies are not vendored here.
    let kernel = "#![no_std] #![feature(abi_ptx)]
        #[unsafe(no_mangle)] pub unsafe extern \"ptx-kernel\" fn k(x: *mut u32) { unsafe { *x = tens::VALUE + ones::VALUE } }";
    fixture
        .write(".cargo/config.toml", "[source.crates-io]\nreplace-with = \"local\"\n[source.local]\ndirectory = \"vendor\"\n[net]\noffline = true")
        .write("Cargo.toml", "[workspace]\nmembers = [\"member\"]\ndependencies.tens = \"1\"\n[patch.crates-io]\nones.path = \"patched\"")
        .write("member/Cargo.toml", package("member") + "[dependencies]\ntens.workspace = true\nones = \"1\"")
        .write("member/src/lib.rs", kernel);
    let text = Fixture {
        dir: fixture.dir.join("member"),
    }
    .ptx();
    assert_has(&text, &[".entry k("]);
    assert_eq!(stored_value(&text), 37);
}

/// `cargo check`, clippy and `cargo build` each have a build script of their own.
#[test]
fn another_program_keeps_the_result() {
    const FOLDER: &str = "OLIVINE_TEST_BUILT_FOLDER";
    if let Some(dir) = std::env::var_os(FOLDER) {
        let built = Fixture { dir: dir.into() }.builder().build().unwrap();
        return assert!(built.is_fresh());
    }
    let fixture = Fixture::new("#[kernel] pub unsafe fn k(x: *mut u32) { unsafe { *x = 5 } }");
    fixture.ptx();
    let this = std::env::current_exe().unwrap();
    let other = fixture.dir.with_extension("exe");
    let _ = std::fs::remove_file(&other);
    // A copy could still be open for writing in a child that another test is starting.
    std::fs::hard_link(this, &other).unwrap();
    let output = std::process::Command::new(other)
        .args(["--exact", std::thread::current().name().unwrap()])
        .env(FOLDER, &fixture.dir)
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(printed.contains("1 passed"), "{printed}");
}
