//! Reads what a command has written, also where it is packed: a jar, a wheel, a zip or a `.tar.gz`.

use std::{fs::File, io::Read, os::unix::fs::FileExt, path::Path};

use flate2::read::{DeflateDecoder, MultiGzDecoder};
use rawzip::{CompressionMethod, RECOMMENDED_BUFFER_SIZE, ZipArchive};

const MOST_READ: u64 = 256 << 20;
/// Of one file, or of one member of an archive.
const LARGEST: u64 = 32 << 20;

/// Reads only so much in all, since the command's result waits.
pub struct Reader {
    room: u64,
}

impl Reader {
    pub fn new() -> Self {
        Self { room: MOST_READ }
    }

    /// Gives `search` the file's content, or that of each of its members.
    pub fn read(&mut self, path: &Path, mut search: impl FnMut(&[u8])) -> Option<()> {
        let (file, length) = crate::layout::open_exactly(path)?;
        match &start_of(&file) {
            b"PK\x03\x04" => self.read_zip(file, search).ok()?,
            [0x1f, 0x8b, ..] => search(&self.take(MultiGzDecoder::new(file))),
            _ if length <= LARGEST => search(&self.take(file)),
            _ => {}
        }
        Some(())
    }

    fn read_zip(&mut self, file: File, mut search: impl FnMut(&[u8])) -> Result<(), rawzip::Error> {
        let mut buffer = vec![0; RECOMMENDED_BUFFER_SIZE];
        let archive = ZipArchive::from_file(file, &mut buffer)?;
        let mut members = archive.entries(&mut buffer);
        while let Some(member) = members.next_entry()?.filter(|_| self.room > 0) {
            // A library's jar is not this command's work, and its own jars are read apart.
            if member.file_path().as_ref().ends_with(b".jar") {
                continue;
            }
            let packed = archive.get_entry(member.wayfinder())?;
            search(&match member.compression_method() {
                CompressionMethod::DEFLATE => self.take(DeflateDecoder::new(packed.reader())),
                _ => self.take(packed.reader()),
            });
        }
        Ok(())
    }

    /// What comes before an error counts too.
    fn take(&mut self, from: impl Read) -> Vec<u8> {
        let mut bytes = Vec::new();
        drop(from.take(LARGEST.min(self.room)).read_to_end(&mut bytes));
        self.room -= bytes.len() as u64;
        bytes
    }
}

fn start_of(file: &File) -> [u8; 4] {
    let mut start = [0; 4];
    drop(file.read_exact_at(&mut start, 0));
    start
}
