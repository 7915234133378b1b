//! What a job has found out on its copy of the trust, on its way to the conversation's own.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use super::{Survey, Trust};

pub struct TrustNews {
    /// `None` for a folder that no longer has settings.
    surveys: Vec<(PathBuf, Option<Arc<Survey>>)>,
    /// What is trusted and the store's record, if either has changed.
    trusted: Option<(BTreeMap<String, String>, Option<String>)>,
    declined: Vec<String>,
}

impl Trust {
    /// `None` if nothing has changed since this was copied from `earlier`.
    pub fn since(&self, earlier: &Self) -> Option<TrustNews> {
        let survey = |trust: &Self, folder: &PathBuf| trust.surveys.get(folder).map(Arc::as_ptr);
        let folders = self.surveys.keys().chain(earlier.surveys.keys());
        let surveys: Vec<_> = folders
            .filter(|folder| survey(self, folder) != survey(earlier, folder))
            .map(|folder| (folder.clone(), self.surveys.get(folder).cloned()))
            .collect();
        let trusted = (self.trusted != earlier.trusted || self.record != earlier.record)
            .then(|| (self.trusted.clone(), self.record.clone()));
        let declined = Vec::from_iter(self.declined.difference(&earlier.declined).cloned());
        (!surveys.is_empty() || trusted.is_some() || !declined.is_empty()).then_some(TrustNews {
            surveys,
            trusted,
            declined,
        })
    }

    /// News that comes late does no harm: every decision follows a look at the disk and the store.
    pub fn learn(&mut self, news: TrustNews) {
        for (folder, survey) in news.surveys {
            match survey {
                Some(survey) => self.surveys.insert(folder, survey),
                None => self.surveys.remove(&folder),
            };
        }
        if let Some(trusted) = news.trusted {
            (self.trusted, self.record) = trusted;
        }
        self.declined.extend(news.declined);
    }
}
