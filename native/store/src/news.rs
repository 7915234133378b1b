//! Lets other conversations hear of an undo without asking the store again and again.

use std::{fs, path::PathBuf};

use crate::Store;

impl Store {
    /// The name of the file that is written once an undo or a redo is on record.
    pub const NEWS: &str = "undo-news";

    /// That file, to be watched. It is made if it is missing.
    pub fn news_file(&self) -> PathBuf {
        let file = self.database.path.with_file_name(Self::NEWS);
        drop(fs::File::create_new(&file));
        file
    }

    /// Whoever misses this still hears of the undo at their next prompt.
    pub(crate) fn announce(&self) {
        drop(fs::write(self.news_file(), "\n"));
    }
}
