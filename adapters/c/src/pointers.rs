//! Reads and writes through C's pointers: text, arrays, and structs that carry their size.

use std::borrow::Cow;
use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char};
use std::path::PathBuf;
use std::{mem, ptr, slice};

use crate::status::{Failure, Outcome, c_string};

/// A type that C holds by pointer.
pub(crate) trait Handle {
    /// What to say when the pointer is null.
    const IS_NULL: &'static CStr;
}

impl<T: Handle> Handle for &T {
    const IS_NULL: &'static CStr = T::IS_NULL;
}

impl<T: Handle> Handle for &mut T {
    const IS_NULL: &'static CStr = T::IS_NULL;
}

impl<T: Handle> Handle for Box<T> {
    const IS_NULL: &'static CStr = T::IS_NULL;
}

#[inline]
pub(crate) fn need<T: Handle>(handle: Option<T>) -> Outcome<T> {
    handle.ok_or_else(|| Failure::null(T::IS_NULL))
}

/// # Safety
/// `text` is null, or ends in a zero byte and stays unchanged for `'a`.
#[inline]
unsafe fn c_str<'a>(text: *const c_char) -> Outcome<&'a CStr> {
    if text.is_null() {
        return Err(Failure::null(c"a text is NULL"));
    }
    // SAFETY: it is not null, and the caller vouches for the rest.
    Ok(unsafe { CStr::from_ptr(text) })
}

/// This allocates only for text that is not UTF-8.
///
/// # Safety
/// As for [`c_str`].
#[inline]
pub(crate) unsafe fn text<'a>(text: *const c_char) -> Outcome<Cow<'a, str>> {
    // SAFETY: the caller's promise is the same.
    Ok(unsafe { c_str(text) }?.to_string_lossy())
}

/// On Unix a path is any bytes, so it must not be mended as text is.
///
/// # Safety
/// As for [`c_str`].
pub(crate) unsafe fn path(path: *const c_char) -> Outcome<PathBuf> {
    // SAFETY: the caller's promise is the same.
    let path = unsafe { c_str(path) }?;
    if path.is_empty() {
        return Err(Failure::invalid(c"the path is empty"));
    }
    #[cfg(unix)]
    let path = <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(path.to_bytes());
    #[cfg(not(unix))]
    let path = path.to_str().map_err(|_| Failure::invalid(c"the path is not UTF-8"))?;
    Ok(path.into())
}

/// # Safety
/// `first` is null, or points to `count` items that stay unchanged for `'a`.
#[inline]
pub(crate) unsafe fn array<'a, T>(first: *const T, count: usize) -> Outcome<&'a [T]> {
    if count == 0 {
        Ok(&[])
    } else if first.is_null() {
        Err(Failure::null(c"an array is NULL, and its count is not 0"))
    } else if count > isize::MAX as usize / size_of::<T>() {
        Err(Failure::invalid(c"an array's count is larger than memory"))
    } else {
        // SAFETY: it is not null, its length is possible, and the caller vouches for the rest.
        Ok(unsafe { slice::from_raw_parts(first, count) })
    }
}

/// A struct that a program built with another version of the header has longer or shorter.
///
/// It grows only at its end, by fields for which zero means what their absence did. It must end with
/// no padding, on any platform: C does not zero that, and the next field would be read from it.
///
/// # Safety
/// It is `repr(C)`, its first field is its size as a `u32`, and any bytes are a valid value of it.
pub(crate) unsafe trait Growable: Handle + Copy {}

/// How many bytes the caller's version of the struct shares with ours.
///
/// # Safety
/// `theirs` is null, or points to at least a size.
#[inline]
unsafe fn shared_bytes<T: Growable>(theirs: *const T) -> Outcome<usize> {
    if theirs.is_null() {
        return Err(Failure::null(T::IS_NULL));
    }
    // SAFETY: it is not null, and a `Growable` starts with its size.
    let size = unsafe { theirs.cast::<u32>().read_unaligned() } as usize;
    if size <= size_of::<u32>() || !size.is_multiple_of(size_of::<u32>()) {
        return Err(Failure::invalid(c"a struct's `size` is not set to its sizeof"));
    }
    Ok(size.min(size_of::<T>()))
}

/// Fields that the caller does not know are zero, and those that we do not know are left out.
///
/// # Safety
/// `theirs` is null, or points to as many bytes as its size says.
#[inline]
pub(crate) unsafe fn read<T: Growable>(theirs: *const T) -> Outcome<T> {
    // SAFETY: the copy stays within both structs, and any bytes, zeros too, make a `Growable`.
    unsafe {
        let bytes = shared_bytes(theirs)?;
        if bytes == size_of::<T>() {
            return Ok(theirs.read_unaligned());
        }
        let mut ours: T = mem::zeroed();
        ptr::copy_nonoverlapping(theirs.cast::<u8>(), (&raw mut ours).cast(), bytes);
        Ok(ours)
    }
}

/// Fills in the fields that both sides know, and leaves the size as it is.
///
/// # Safety
/// `theirs` is null, or points to as many writable bytes as its size says.
pub(crate) unsafe fn write<T: Growable>(theirs: *mut T, ours: T) -> Outcome {
    let skipped = size_of::<u32>();
    // SAFETY: the copy stays within both structs, each of which is longer than its size field.
    unsafe {
        let bytes = shared_bytes(theirs)? - skipped;
        let source = (&raw const ours).cast::<u8>().add(skipped);
        ptr::copy_nonoverlapping(source, theirs.cast::<u8>().add(skipped), bytes);
    }
    Ok(())
}

/// Where a call puts a text, if the caller wants it. It may be uninitialised, so it is never read.
pub(crate) type TextOut<'a> = Option<&'a mut mem::MaybeUninit<*const c_char>>;

/// Runs a call that answers with text, which is empty on failure.
pub(crate) fn answer(mut out: TextOut, body: impl FnOnce() -> Outcome<Vec<u8>>) -> Outcome {
    thread_local! {
        static ANSWER: RefCell<CString> = RefCell::default();
    }
    let mut give = |text| _ = out.as_mut().map(|out| out.write(text));
    give(c"".as_ptr());
    let text = c_string(body()?);
    // A thread that is ending has nowhere to keep it.
    let _ = ANSWER.try_with(|answer| {
        answer.replace(text);
        give(answer.borrow().as_ptr());
    });
    Ok(())
}
