//! `olivine new`.

mod folder;
mod name;
mod source;
mod template;

use std::path::PathBuf;
use std::process::ExitCode;

use self::folder::Destination;
use self::source::SourceArgs;
use crate::failure::Failure;

#[derive(clap::Args)]
pub struct Args {
    /// The project's folder, which must be new or empty
    dir: PathBuf,
    /// The package's name [default: made from the folder's]
    #[arg(long, value_parser = name::parse)]
    name: Option<String>,
    #[command(flatten)]
    source: SourceArgs,
}

pub fn run(args: Args) -> Result<ExitCode, Failure> {
    let source = args.source.resolve()?;
    let destination = Destination::claim(&args.dir)?;
    let name = (args.name).unwrap_or_else(|| name::from_folder(&destination.name()));
    destination.write(&template::files(&name, &source))?;

    let dir = args.dir.display();
    eprintln!("Wrote the package `{name}` to {dir}. It depends on Olivine {source}.");
    eprintln!("Run `cargo run` or `cargo test` there.");
    if let Some(warning) = destination.trouble_for_cargo() {
        eprintln!("warning: {warning}");
    }
    Ok(ExitCode::SUCCESS)
}
