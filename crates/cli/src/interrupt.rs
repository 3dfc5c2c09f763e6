//! Ctrl-C, `kill` and a closed terminal end the program as they always do, but leave whole files and
//! no drafts.

use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError};
use std::time::Duration;
use std::{fs, io, thread};

use signal_hook::consts::{SIGINT, SIGTERM};

type Chore = Box<dyn FnOnce() + Send>;

/// Whoever holds this keeps the program from being ended.
static CHORES: Mutex<Vec<Option<Chore>>> = Mutex::new(Vec::new());

/// The first Ctrl-C or `kill` only asks the program to end, and it has been asked.
static MAY_ASK: AtomicBool = AtomicBool::new(false);
static HAS_ASKED: AtomicBool = AtomicBool::new(false);

/// For a command that runs until it is stopped and then reports. From now on the first Ctrl-C or
/// `kill` only makes [`has_asked`] true.
pub fn ask_first() {
    drop(chores());
    MAY_ASK.store(true, Relaxed);
}

/// Whether the user has asked the program to end, after [`ask_first`].
pub fn has_asked() -> bool {
    HAS_ASKED.load(Relaxed)
}

/// Lets a signal end the program again. Says whether none has asked for that so far.
pub fn stop_asking() -> bool {
    MAY_ASK.store(false, Relaxed);
    !has_asked()
}

/// A chore, which is forgotten when this is dropped.
pub struct Pending(usize);

impl Drop for Pending {
    fn drop(&mut self) {
        let chore = chores()[self.0].take();
        drop(chore);
    }
}

/// Has `chore` done if the program is interrupted.
pub fn before_ending(chore: impl FnOnce() + Send + 'static) -> Pending {
    add(&mut chores(), Box::new(chore))
}

/// Makes a file or folder that an interrupt removes.
pub fn draft<T: AsRef<Path>>(make: impl FnOnce() -> io::Result<T>) -> io::Result<(Pending, T)> {
    let mut chores = chores();
    let draft = make()?;
    let path = draft.as_ref().to_owned();
    let remove = move || drop(fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path)));
    Ok((add(&mut chores, Box::new(remove)), draft))
}

/// Does all of `work` or none of it.
pub fn not_during<T>(work: impl FnOnce() -> T) -> T {
    let _held = chores();
    work()
}

fn add(chores: &mut Vec<Option<Chore>>, chore: Chore) -> Pending {
    let place = chores.iter().position(Option::is_none).unwrap_or(chores.len());
    chores.resize_with(chores.len().max(place + 1), || None);
    chores[place] = Some(chore);
    Pending(place)
}

fn chores() -> MutexGuard<'static, Vec<Option<Chore>>> {
    static WATCH: Once = Once::new();
    // Without a watch, a signal still ends the program.
    WATCH.call_once(|| drop(watch()));
    CHORES.lock().unwrap_or_else(PoisonError::into_inner)
}

fn watch() -> io::Result<()> {
    let caught = Arc::new(AtomicUsize::new(0));
    let seen = Arc::clone(&caught);
    // A flag and a poll are what works on every platform.
    thread::Builder::new().spawn(move || {
        let signal = loop {
            match seen.swap(0, Relaxed) as i32 {
                0 => thread::sleep(Duration::from_millis(50)),
                SIGINT | SIGTERM if MAY_ASK.swap(false, Relaxed) => HAS_ASKED.store(true, Relaxed),
                signal => break signal,
            }
        };
        let mut chores = chores();
        chores.iter_mut().filter_map(Option::take).for_each(|chore| chore());
        let _ = signal_hook::low_level::emulate_default_handler(signal);
        std::process::exit(128 + signal)
    })?;
    for signal in [SIGINT, SIGTERM].into_iter().chain(hangup()) {
        signal_hook::flag::register_usize(signal, Arc::clone(&caught), signal as usize)?;
    }
    Ok(())
}

/// The signal of a closed terminal, unless the program was started to outlive that, as by `nohup`.
#[cfg(unix)]
#[allow(unsafe_code)]
fn hangup() -> Option<i32> {
    // SAFETY: all zeros are a valid `sigaction`, and a call with no new action only reads the old one.
    let is_ignored = unsafe {
        let mut present: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &mut present) == 0
            && present.sa_sigaction == libc::SIG_IGN
    };
    (!is_ignored).then_some(libc::SIGHUP)
}

/// Windows ends a program as soon as it has told it that its console is closed.
#[cfg(not(unix))]
fn hangup() -> Option<i32> {
    None
}
