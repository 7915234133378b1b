//! The child's launches and crashes, and rewinds, wired to the calls as the engine wires them.

use countersign_protocol::{Change, Event};

use super::{World, pick};
use crate::{
    child::launch::{self, Attempt, Launch, Setup},
    prompt::Prompt,
    request::Fault,
    rewind::{self, Rewind, Target},
    transcript::{Entry, Prompted, Transcript},
};

enum Job {
    Launch(launch::Action),
    Initialize(Attempt),
    End,
    Rewind(rewind::Action),
}

#[derive(Default)]
pub struct Life {
    launch: Launch,
    rewind: Rewind,
    transcript: Transcript,
    jobs: Vec<Job>,
    /// What a child is to be started with now, and what the one that runs was.
    wanted: Setup,
    child: Option<Setup>,
    is_ending: bool,
    /// What a launch that is waited for must at least have.
    awaited: Option<Setup>,
    /// The changes that the files hold.
    disk: Vec<u64>,
}

impl Life {
    pub fn has_child(&self) -> bool {
        self.child.is_some() && self.launch.is_ready()
    }
}

impl World {
    pub(super) fn begin(&mut self) {
        self.life.launch.want(false);
        self.finish_all(false);
    }

    pub(super) fn close(&mut self) {
        self.finish_all(true);
        assert!(self.life.awaited.is_none(), "a prompt waits for ever");
        self.life.launch.give_up(true);
        self.stop();
        self.retire();
        self.life.launch.want(false);
        self.finish_all(true);
        let life = &self.life;
        assert!(!life.launch.is_under_way() && !life.rewind.is_under_way());
        assert!(
            life.child.is_none() && !life.is_ending,
            "a child outlives the close"
        );
        // A daemon's answers last until a child ends, and none may have run since.
        self.lose_child();
    }

    pub(super) fn step_life(&mut self) {
        match self.rng.u8(..27) {
            0 if self.rng.bool() => {
                self.count("crashes");
                self.halt();
            }
            1 => {
                if self.rng.u8(..3) == 0 {
                    let name = self.fresh("NAME");
                    self.life.wanted.keep_env.push(name);
                }
                self.life.awaited = Some(self.life.wanted.clone());
                self.life.launch.want(true);
            }
            2 if self.life.awaited.take().is_some() => self.life.launch.unwanted(),
            3..6 if !self.life.rewind.is_under_way() => self.turn(),
            6 | 7 => {
                let mut ids = (self
                    .life
                    .transcript
                    .prompts()
                    .map(|it| it.prompt.id.clone()))
                .collect();
                let (prompt, files) = (pick(&mut self.rng, &mut ids), self.rng.bool());
                let Life {
                    rewind, transcript, ..
                } = &mut self.life;
                let actions = rewind.begin(prompt.unwrap_or_default(), files, false, transcript);
                self.rewind(actions);
            }
            _ => self.finish_life(true),
        }
        self.poll_launch();
    }

    /// A turn that makes one change, and at whose prompt the model is told what it must know.
    fn turn(&mut self) {
        let (id, turn) = (self.fresh("p"), self.serial);
        let life = &mut self.life;
        let prompt = Prompted {
            prompt: Prompt::new(id.clone(), id.clone(), vec![]).unwrap().into(),
            images: 0,
            turn,
            steer: false,
            uuid: Some(id),
        };
        life.transcript.push(Entry::Prompt(prompt), 0);
        life.transcript.tell();
        let rows = life.transcript.entries().filter_map(Entry::change);
        assert!(
            rows.map(|it| it.id).eq(life.disk.clone()),
            "the rows and the files differ"
        );
        let change = Change {
            id: turn,
            turn,
            paths: vec![format!("file{turn}").into()],
            ..Change::default()
        };
        life.transcript.push(Event::Change(change).into(), 0);
        life.disk.push(turn);
    }

    fn halt(&mut self) {
        self.life.launch.give_up(false);
        self.stop();
        self.retire();
    }

    fn retire(&mut self) {
        self.drain();
        if self.life.child.take().is_some() {
            self.lose_child();
            self.life.launch.gone();
            self.life.is_ending = true;
            self.life.jobs.push(Job::End);
        }
    }

    fn poll_launch(&mut self) {
        while let Some(action) = self.life.launch.poll() {
            match action {
                launch::Action::Replace => {
                    self.count("replaced children");
                    self.retire();
                }
                launch::Action::Done(runs) => {
                    let (life, awaited) = (&self.life, self.life.awaited.clone());
                    assert!(!runs || life.has_child(), "a prompt goes to no child");
                    if let (true, Some(child), Some(awaited)) = (runs, &life.child, awaited) {
                        let is_current = child.keep_env.starts_with(&awaited.keep_env);
                        assert!(is_current, "a prompt goes to an outdated child");
                    }
                    self.life.awaited = None;
                }
                action => self.life.jobs.push(Job::Launch(action)),
            }
        }
    }

    fn finish_all(&mut self, may_fail: bool) {
        self.poll_launch();
        while !self.life.jobs.is_empty() {
            self.finish_life(may_fail);
            self.poll_launch();
        }
    }

    fn finish_life(&mut self, may_fail: bool) {
        let fails = may_fail && self.rng.u8(..8) == 0;
        let life = &mut self.life;
        match pick(&mut self.rng, &mut life.jobs) {
            Some(Job::Launch(launch::Action::Trust(attempt))) => life.launch.trusted(attempt),
            Some(Job::Launch(launch::Action::Survey(attempt))) => {
                life.launch.surveyed(attempt, life.wanted.clone());
            }
            Some(Job::Launch(launch::Action::Locate(attempt, _)) | Job::Initialize(attempt))
                if fails && life.launch.is_at(attempt) =>
            {
                self.halt();
            }
            Some(Job::Launch(launch::Action::Locate(attempt, setup)))
                if life.launch.is_at(attempt) =>
            {
                assert!(
                    life.child.is_none() && !life.is_ending,
                    "two children at once"
                );
                life.child = Some(setup.clone());
                life.launch.spawned(setup);
                life.jobs.push(Job::Initialize(attempt));
                self.calls.reopen();
                self.count("launches");
            }
            Some(Job::Initialize(attempt)) => life.launch.initialized(attempt),
            Some(Job::Launch(launch::Action::Learn(attempt))) => life.launch.learnt(attempt),
            Some(Job::End) => {
                life.is_ending = false;
                life.launch.ended();
                self.calls.child_ended();
            }
            Some(Job::Rewind(action)) => self.finish_rewind(action, fails),
            Some(Job::Launch(_)) | None => {}
        }
    }

    fn finish_rewind(&mut self, action: rewind::Action, fails: bool) {
        let (life, fault) = (&mut self.life, || Fault::invalid("Simulated."));
        let actions = match action {
            rewind::Action::Check(..) if fails => {
                life.rewind.checked(Err(fault()), &life.transcript)
            }
            rewind::Action::Check(_, uuids) => {
                let target = Target {
                    first: uuids[0].clone(),
                    last: uuids[uuids.len() - 1].clone(),
                    before: Some((self.rng.u8(..4) > 0).then_some(None).ok_or_else(fault)),
                };
                life.rewind.checked(Ok(Some(target)), &life.transcript)
            }
            rewind::Action::Drop(first, _) => {
                let removed = (life.has_child() && self.rng.u8(..3) > 0).then(|| vec![first]);
                life.rewind.dropped(removed, &life.transcript)
            }
            rewind::Action::Undo(_) if fails => life.rewind.undone(Err(fault())),
            rewind::Action::Undo(undo) => {
                life.disk.retain(|change| !undo.changes.contains(change));
                life.rewind.undone(Ok(Vec::new()))
            }
            _ => unreachable!(),
        };
        self.rewind(actions);
    }

    fn rewind(&mut self, actions: Vec<rewind::Action>) {
        for action in actions {
            match action {
                rewind::Action::Restart(_) => {
                    self.count("restarts for a rewind");
                    self.retire();
                    self.life.launch.restart();
                }
                rewind::Action::Finish(rewound) => {
                    self.count("rewinds");
                    self.calls.close_openings();
                    let (transcript, prompt) = (&mut self.life.transcript, rewound.prompts.0);
                    let changes = transcript.changes_from(&prompt);
                    let keeps = !matches!(rewound.undone, Some(Ok(_)));
                    assert!(!transcript.cut(&prompt, keeps.then_some("Kept.")).is_empty());
                    let told = transcript.tell().join("\n").replace('.', ",");
                    for change in changes {
                        assert_eq!(told.contains(&format!("file{change},")), keeps, "{told}");
                    }
                }
                rewind::Action::Refuse(_) => self.count("refused rewinds"),
                action => self.life.jobs.push(Job::Rewind(action)),
            }
        }
    }
}
