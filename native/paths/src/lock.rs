//! A lock on a file, which other processes see too.

use std::{
    fs::{File, TryLockError},
    io,
};

/// Lasts until it is dropped, or its process ends in any way.
pub struct Lock(File);

impl Lock {
    /// Waits until nobody else has it.
    pub fn exclusive(file: File) -> io::Result<Self> {
        file.lock().map(|()| Self(file))
    }

    /// Waits until nobody has it alone.
    pub fn shared(file: File) -> io::Result<Self> {
        file.lock_shared().map(|()| Self(file))
    }

    /// None if somebody has it.
    pub fn try_exclusive(file: File) -> io::Result<Option<Self>> {
        let attempt = file.try_lock();
        Self::after(attempt, file)
    }

    /// None if somebody has it alone.
    pub fn try_shared(file: File) -> io::Result<Option<Self>> {
        let attempt = file.try_lock_shared();
        Self::after(attempt, file)
    }

    fn after(attempt: Result<(), TryLockError>, file: File) -> io::Result<Option<Self>> {
        match attempt {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    pub fn file(&self) -> &File {
        &self.0
    }
}

impl Drop for Lock {
    /// Closing is not enough: a child that is just being started shares the file for a moment.
    fn drop(&mut self) {
        drop(self.0.unlock());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lock_ends_when_dropped_although_its_file_is_still_open_elsewhere() {
        let named = tempfile::NamedTempFile::new().unwrap();
        let open = || named.reopen().unwrap();
        let lock = Lock::exclusive(open()).unwrap();
        let _inherited = lock.file().try_clone().unwrap();
        assert!(Lock::try_shared(open()).unwrap().is_none());
        drop(lock);
        assert!(Lock::try_exclusive(open()).unwrap().is_some());
    }
}
