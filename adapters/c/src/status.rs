//! The boundary: no panic crosses it, and each failure leaves a code and a message.

use std::borrow::Cow;
use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char};
use std::panic::{self, AssertUnwindSafe};
use std::{fmt, io};

/// How a call went. Errors are below zero, and later versions may add more.
#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TickscopeStatus {
    /// It is done.
    Ok = 0,
    /// It has begun, and goes on in the background.
    Pending = 1,
    /// A handle or a pointer that the call needs is NULL.
    Null = -1,
    /// An argument makes no sense, or the call cannot be made now.
    Invalid = -2,
    /// A span was closed that was not open, or was still open when its marks were recorded.
    Unbalanced = -3,
    /// A file, a socket or a thread failed.
    Io = -4,
    /// A bug in tickscope was caught.
    Panic = -5,
}

/// A fixed message allocates nothing, so a call that fails for each packet stays cheap.
pub(crate) struct Failure(TickscopeStatus, Cow<'static, CStr>);

pub(crate) type Outcome<T = ()> = Result<T, Failure>;

impl Failure {
    pub fn null(message: &'static CStr) -> Self {
        Self(TickscopeStatus::Null, message.into())
    }

    pub fn invalid(message: &'static CStr) -> Self {
        Self(TickscopeStatus::Invalid, message.into())
    }

    pub fn unbalanced(message: &'static CStr) -> Self {
        Self(TickscopeStatus::Unbalanced, message.into())
    }

    pub fn pending(message: &'static CStr) -> Self {
        Self(TickscopeStatus::Pending, message.into())
    }

    pub fn refused(error: impl fmt::Display) -> Self {
        Self(TickscopeStatus::Invalid, c_string(error.to_string()).into())
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        let status = match error.kind() {
            io::ErrorKind::InvalidInput => TickscopeStatus::Invalid,
            _ => TickscopeStatus::Io,
        };
        Self(status, c_string(error.to_string()).into())
    }
}

/// `text` without its zero bytes.
pub(crate) fn c_string(text: impl Into<Vec<u8>>) -> CString {
    let mut bytes = text.into();
    bytes.retain(|&byte| byte != 0);
    CString::new(bytes).unwrap_or_default()
}

thread_local! {
    static LAST_ERROR: RefCell<Cow<'static, CStr>> = const { RefCell::new(Cow::Borrowed(c"")) };
}

/// Why this thread's latest failed call failed, in one line; empty if none has. The text lasts until
/// the thread's next failure.
#[unsafe(no_mangle)]
pub extern "C" fn tickscope_last_error() -> *const c_char {
    LAST_ERROR.try_with(|error| error.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// Runs the body of a call that gives a value.
#[inline]
pub(crate) fn attempt<T>(body: impl FnOnce() -> Outcome<T>) -> Result<T, TickscopeStatus> {
    // A panic leaves at worst one record half made, and every handle safe to use and to free.
    panic::catch_unwind(AssertUnwindSafe(body))
        .unwrap_or_else(|panic| Err(caught(&*panic)))
        .map_err(keep)
}

/// Runs the body of a call that gives a status.
#[inline]
pub(crate) fn guard(body: impl FnOnce() -> Outcome) -> TickscopeStatus {
    attempt(body).err().unwrap_or(TickscopeStatus::Ok)
}

/// Runs the body of a call that gives a new handle.
pub(crate) fn create<T>(body: impl FnOnce() -> Outcome<T>) -> Option<Box<T>> {
    attempt(body).ok().map(Box::new)
}

/// Frees a handle. As with `free`, null is no error.
pub(crate) fn release<T>(handle: Option<Box<T>>) {
    guard(|| {
        drop(handle);
        Ok(())
    });
}

#[cold]
fn caught(panic: &(dyn std::any::Any + Send)) -> Failure {
    let message = panic.downcast_ref::<String>().map(String::as_str);
    let message = message.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
    Failure(TickscopeStatus::Panic, c_string(format!("a bug in tickscope: {message}")).into())
}

#[cold]
fn keep(Failure(status, message): Failure) -> TickscopeStatus {
    // A thread that is ending has nowhere to keep it.
    let _ = LAST_ERROR.try_with(|error| error.replace(message));
    status
}
