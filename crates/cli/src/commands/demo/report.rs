//! What the demo prints at its end.

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use tickscope_analysis::ledger::Ledger;
use tickscope_analysis::summary::Summary;
use tickscope_source::Source;

use crate::commands::live::{for_shell, heading};
use crate::commands::{bits, doctor, summary};
use crate::input::Input;
use crate::output;
use crate::table::Table;

/// Rows of the ledger under this percentage of their direction are summed as one.
const LEDGER_PERCENT: f64 = 12.0;
const DEAREST_FIELDS: usize = 4;

/// Prints what the client's capture holds, read back as any other command would.
pub fn print(client: &Path, server: &Path, dumps: Option<&Path>) -> Result<()> {
    let mut views = (Summary::new(), Ledger::new());
    let source = Source::new(client);
    Input::default().read_quietly(&source, &mut views)?;
    let (link, ledger) = views;
    let (findings, _) = doctor::one_end(&Input::default(), &source)?;
    let mut out = output::stdout();
    heading(&mut out, "The link")?;
    summary::write(&mut out, &link.report())?;
    writeln!(out)?;
    heading(&mut out, "Where the bits went")?;
    let mut ledger = ledger.report();
    ledger.dearest_fields.truncate(DEAREST_FIELDS);
    bits::write(&mut out, &ledger, LEDGER_PERCENT)?;
    writeln!(out)?;
    heading(&mut out, "The doctor's verdict")?;
    write!(out, "{findings}")?;
    writeln!(out)?;

    heading(&mut out, "The files")?;
    let (client, server) = (for_shell(client), for_shell(server));
    let mut files = Table::new("<<");
    files.row(["captures", &format!("{client}  {server}")]);
    if let Some(folder) = dumps {
        files.row(["packet dumps", &Path::new(&for_shell(folder)).join("*.log").to_string_lossy()]);
    }
    files.row(["every packet", &format!("tickscope view {client} {server}")]);
    files.row(["every field", &format!("tickscope bits {client}")]);
    files.row(["both ends", &format!("tickscope doctor {client} {server}")]);
    files.write(&mut out, 0)?;
    Ok(out.flush()?)
}
