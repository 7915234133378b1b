//! SHA-256 of content, in constant memory.

use std::io::{self, Read, Write};

use sha2::{Digest, Sha256};

pub(crate) fn of_bytes(bytes: &[u8]) -> String {
    hexadecimal(&Sha256::digest(bytes))
}

/// The hash and size of what passed from `source` to `sink`.
pub(crate) fn copy(mut source: impl Read, sink: impl Write) -> io::Result<(String, u64)> {
    let mut sink = Hashing::new(sink);
    let size = io::copy(&mut source, &mut sink)?;
    Ok((sink.hash(), size))
}

/// Hashes what is written through it.
pub(crate) struct Hashing<W> {
    hasher: Sha256,
    sink: W,
}

impl<W> Hashing<W> {
    pub fn new(sink: W) -> Self {
        Self {
            hasher: Sha256::new(),
            sink,
        }
    }

    pub fn hash(self) -> String {
        hexadecimal(&self.hasher.finalize())
    }
}

impl<W: Write> Write for Hashing<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.hasher.update(bytes);
        self.sink.write_all(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.sink.flush()
    }
}

pub(crate) fn from_hexadecimal(digits: &str) -> Option<Vec<u8>> {
    let byte = |[high, low]: &[u8; 2]| {
        Some((char::from(*high).to_digit(16)? << 4 | char::from(*low).to_digit(16)?) as u8)
    };
    digits.as_bytes().as_chunks().0.iter().map(byte).collect()
}

pub(crate) fn hexadecimal(bytes: &[u8]) -> String {
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    digits
        .filter_map(|digit| char::from_digit(digit.into(), 16))
        .collect()
}
