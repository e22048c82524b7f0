//! Writes the crates that the tests build.

use std::{
    fs,
    path::{Path, PathBuf},
};

use olivine_build::{Builder, Error};

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

pub fn scratch() -> &'static Path {
    Path::new(env!("CARGO_TARGET_TMPDIR"))
}

/// A manifest for `name`, which ends in its `[dependencies]`.
pub fn manifest(name: &str, more: &str) -> String {
    let device = repository().join("device");
    format!(
        "[package]\nname = \"{name}\"\nversion = \"0.1.0\"\nedition = \"2024\"\n\n[dependencies]\nolivine-device.path = {device:?}\n{more}\n"
    )
}

/// Source that begins on line 3.
pub fn kernel_source(code: &str) -> String {
    format!(
        "#![no_std]\n#[allow(unused_imports)] use olivine_device::{{prelude::*, ptx, shared}};\n{}\n",
        code.trim_start()
    )
}

/// A folder of crates, with the repository's lock file so that nothing new is downloaded.
pub struct Fixture {
    pub dir: PathBuf,
}

impl Fixture {
    pub fn empty(folder: &str) -> Self {
        // The space is there for every test to trip on.
        let dir = scratch().join("builder fixtures").join(folder);
        let _ = fs::remove_dir_all(&dir);
        fs::create_dir_all(&dir).unwrap();
        fs::copy(repository().join("Cargo.lock"), dir.join("Cargo.lock")).unwrap();
        Self { dir }
    }

    /// The crate `sample`, named after the running test.
    pub fn new(code: &str) -> Self {
        Self::with_manifest(code, "")
    }

    pub fn with_manifest(code: &str, more: &str) -> Self {
        let fixture = Self::empty(&std::thread::current().name().unwrap().replace("::", "-"));
        fixture.write(
            "Cargo.toml",
            manifest("sample", &format!("{more}\n[workspace]")),
        );
        fixture.write("src/lib.rs", kernel_source(code));
        fixture
    }

    pub fn write(&self, file: &str, contents: impl AsRef<[u8]>) -> &Self {
        let path = self.dir.join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
        self
    }

    pub fn add_crate(&self, name: &str, dependencies: &str, source: &str) -> &Self {
        self.write(&format!("{name}/Cargo.toml"), manifest(name, dependencies));
        self.write(&format!("{name}/src/lib.rs"), source)
    }

    /// It works where the build scripts of this repository do, which have built the macros already.
    pub fn builder(&self) -> Builder {
        Builder::new(&self.dir).work_dir(scratch().with_file_name("olivine"))
    }

    #[track_caller]
    pub fn ptx(&self) -> String {
        ptx(self.builder())
    }

    #[track_caller]
    pub fn error(&self) -> String {
        match self.builder().build() {
            Err(error @ Error::Compile { .. }) => error.to_string(),
            other => panic!("expected a compile error, got {other:#?}"),
        }
    }
}

#[track_caller]
pub fn ptx(builder: Builder) -> String {
    match builder.build() {
        Ok(artifact) => artifact.ptx().into(),
        Err(error) => panic!("{error}"),
    }
}

/// The text of one entry.
#[track_caller]
pub fn entry<'a>(ptx: &'a str, name: &str) -> &'a str {
    let (_, rest) = ptx
        .split_once(&format!(".entry {name}("))
        .unwrap_or_else(|| panic!("no `{name}` in\n{ptx}"));
    rest.split("\n\n}\n").next().unwrap()
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` is not in:\n{text}");
    }
}

#[track_caller]
pub fn assert_lacks(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(!text.contains(part), "`{part}` is in:\n{text}");
    }
}
